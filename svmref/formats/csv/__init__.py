"""CSV data files, as spreadsheets, R and pandas save them."""
