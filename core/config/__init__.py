"""The settings of an experiment: their types, and composing them from `conf/`."""

from voten.config.schema import *  # noqa: F403 (pickles of format 1 name the classes here)
