defaults:
  - rlstm
  - _self_

name: conv_rlstm
stem: [[24, 5], [32, 3]]
encoder: [128]
hidden: 96
