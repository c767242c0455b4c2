# @package _global_
defaults:
  - digits
  - _self_
  - override /structure: rlstm

dataset:
  name: digits_mosaic
  images: {mosaic: true}

train:
  epochs: 20
