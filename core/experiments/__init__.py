"""Experiments of many runs: sweeps, comparisons, and whole published ones."""
