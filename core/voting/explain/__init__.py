"""Explanations of a voting network. They return values, and neither draw nor save."""
