"""Reference support vector machines."""
