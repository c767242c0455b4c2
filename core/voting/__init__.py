"""Voting networks: the model, its kernels, its explanations and pruning."""
