# Rscript fit.R e1071, or Rscript fit.R kernlab. Both standardise X unless told not to.
fit_e1071 <- function(X, y, kernel, C) {
  model <- e1071::svm(X, factor(y), cost = C, scale = FALSE, fitted = FALSE,
                      kernel = c(linear = "linear", rbf = "radial")[[kernel$name]],
                      gamma = if (is.null(kernel$gamma)) 1 else kernel$gamma)
  sign <- y[1]  # LIBSVM takes the first row's class as the positive one.
  list(support = I(model$index - 1), coef = I(sign * c(model$coefs)), bias = -sign * model$rho)
}

fit_kernlab <- function(X, y, kernel, C) {
  k <- if (kernel$name == "rbf") kernlab::rbfdot(kernel$gamma) else kernlab::vanilladot()
  model <- kernlab::ksvm(X, factor(y), kernel = k, C = C, scaled = FALSE, fit = FALSE)
  list(support = I(model@alphaindex[[1]] - 1), coef = I(model@coef[[1]]), bias = -model@b)
}

fit <- get(paste0("fit_", commandArgs(trailingOnly = TRUE)))
input <- file("stdin", open = "r")
while (length(line <- readLines(input, n = 1))) {
  p <- jsonlite::fromJSON(line)
  answer <- fit(p$X, p$y, p$kernel, p$C)
  writeLines(jsonlite::toJSON(answer, auto_unbox = TRUE, digits = NA))
  flush(stdout())
}
