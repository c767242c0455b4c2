"""One module for each command: open, compute, save."""
