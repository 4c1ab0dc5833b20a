"""The oracle: is an answer right and, if not, why. Importing this package loads nothing."""
