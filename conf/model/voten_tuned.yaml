# The most accurate voting network. A user's table gets the dense one, and a published data set the layered one.
# CT, CI and HG_small have settings of their own for that.
defaults:
  - voten_auto
  - _self_

name: voten_tuned
networks: [layered]
margin: 0.0
certainty: 0.0
legibility: 0.0
sizes: [layered, accurate]
