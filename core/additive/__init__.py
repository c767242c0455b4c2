"""The readable model as one value, and all that follows from it, in NumPy alone."""
