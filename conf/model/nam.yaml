# A neural additive model (Agarwal et al., 2021) is a voting network with no concepts, on the direct engine.
defaults:
  - voten
  - _self_

name: nam
hidden: []
voter_network: [64, 64, 32]
engine: direct
