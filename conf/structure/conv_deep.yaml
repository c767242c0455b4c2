defaults:
  - deep
  - _self_

name: conv_deep
stem: [[24, 5], [32, 3]]
encoder: [128]
