defaults:
  - shallow
  - _self_

name: rlstm
encoder: [256]
hidden: 75
state: null
