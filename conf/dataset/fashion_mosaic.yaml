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
  epochs: 12
  learning_rate: 0.003
  weight_decay: 0.1

tuned:
  shallow: {structure: &undropped {dropout: 0.0}}  # so short a schedule has no time to overfit
  deep: {structure: *undropped}
  rlstm: {structure: *undropped}
  conv_deep: {structure: *undropped, train: {epochs: 6, batch_size: 64}}
  conv_rlstm: {structure: *undropped, train: {epochs: 8, batch_size: 64}}
