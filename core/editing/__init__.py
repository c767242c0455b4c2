"""Changing by hand what a readable model does with a feature."""
