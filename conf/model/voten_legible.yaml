defaults:
  - voten
  - _self_

name: voten_legible
legibility: 0.003
paths_weight: 0.3
