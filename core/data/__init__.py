"""Reading tables, encoding columns, and the published data sets."""
