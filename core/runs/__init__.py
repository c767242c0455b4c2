"""The run folder: write, find, load."""
