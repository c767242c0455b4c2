"""Structured CNNs and recurrent cells, their heatmaps, and measures of those (Rieger et al., 2018)."""
