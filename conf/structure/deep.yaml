defaults:
  - shallow
  - _self_

name: deep
encoder: [256]
hidden: 128
head: [32]
