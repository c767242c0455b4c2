# @package _global_
defaults:
  - fashion_mnist
  - _self_
  - override /structure: rlstm

dataset:
  name: fashion_mosaic
  images: {mosaic: true, mirror: false}
  paper: {epochs: 100, batch_size: 50, learning_rate: 0.0002, patience: null}

train:
  epochs: 15
