# @package _global_
defaults:
  - mnist
  - _self_
  - override /structure: rlstm

dataset:
  name: mnist_mosaic
  images: {mosaic: true, shift: 0}
  paper: {epochs: 100, batch_size: 50, learning_rate: 0.0002, patience: null}

train:
  epochs: 10
