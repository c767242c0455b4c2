"""Changing by hand what a glass network does with a feature."""
