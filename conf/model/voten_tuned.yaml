# The most accurate voting network. CT, CI and HG_small have settings of their own for it.
defaults:
  - voten_auto
  - _self_

name: voten_tuned
legibility: 0.0
sizes: [layered, accurate]
