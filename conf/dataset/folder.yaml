# @package _global_
# A user's own images: `voten train FOLDER`.
defaults:
  - shared/images@_global_
  - _self_
  - override /model: null
  - override /structure: unrestricted

dataset:
  name: folder
  source: file
  valid_share: 0.15
  images: {format: folder, size: null, range: auto}

train:
  epochs: 20
  batch_size: 32
  monitor: loss
