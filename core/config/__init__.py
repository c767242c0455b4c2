"""The settings of an experiment: their types, and composing them from `conf/`."""
