"""From a raw cell to a value, for training, the scorer and every export.

`spellings` and `readers` need only the standard library, since exported Python files carry parts of them.
"""
