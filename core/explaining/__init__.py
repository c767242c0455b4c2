"""Explanations that suit any kind of model, in NumPy. They return values, and neither draw nor save."""
