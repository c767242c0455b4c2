"""The learner of the readable model's terms. `learning.py` is its entry."""
