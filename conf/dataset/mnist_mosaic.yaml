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
  epochs: 12
  learning_rate: 0.003

tuned:
  shallow: {structure: &undropped {dropout: 0.0}}  # so short a schedule has no time to overfit
  deep: {structure: *undropped}
  rlstm: {structure: *undropped}
  conv_deep: &short {structure: *undropped, train: {epochs: 4, batch_size: 64}}
  conv_rlstm: *short
