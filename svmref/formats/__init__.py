"""Data files and model files: LIBSVM, LIBLINEAR, CSV and JSON."""
