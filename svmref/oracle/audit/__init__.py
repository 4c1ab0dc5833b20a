"""Judge one answer to one problem."""
