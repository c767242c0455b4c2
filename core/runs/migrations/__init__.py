"""Bringing what an older format saved up to date. The scorer uses this package, so this file imports nothing."""
