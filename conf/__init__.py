"""Hydra configs: every number that an experiment depends on."""
