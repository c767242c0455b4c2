"""The Python surface: the estimators, and importing an MLP."""
