"""Meet other libraries' models as they are: fitted estimators, and LIBSVM and LIBLINEAR files."""
