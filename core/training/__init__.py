"""Metrics, and one training loop for any torch model."""
