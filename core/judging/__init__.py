"""Judging predictions: thresholds, calibration, subgroups, and how sure a score or a prediction is."""
