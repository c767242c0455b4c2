# The most accurate voting network that we can make. CT, CI and HG_small have settings of their own for it.
defaults:
  - voten_auto
  - _self_

name: voten_tuned
legibility: 0.0
by_size: true
