"""One training loop for any torch model, in one process or several."""
