// libsvm-js, which is LIBSVM compiled to JavaScript. Its model is LIBSVM's text format.
const SVM = require("libsvm-js/asm");

require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { X, y, kernel, C } = JSON.parse(line);
  const type = SVM.KERNEL_TYPES[kernel.name.toUpperCase()];
  const svm = new SVM({ kernel: type, gamma: kernel.gamma, cost: C, quiet: true });
  svm.train(X, y);
  const [header, vectors] = svm.serializeModel().split("SV\n");
  const coef = vectors.trim().split("\n").map((row) => parseFloat(row));
  const bias = -parseFloat(header.match(/^rho (\S+)/m)[1]);
  console.log(JSON.stringify({ support: svm.getSVIndices(), coef, bias }));
  svm.free();
});
