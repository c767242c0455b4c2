# @package _global_
# What the image data sets have in common.
dataset:
  target: class
  valid_share: 0.05
  images: {mosaic: false, shift: 1, mirror: false}
  structures: {stages: [[32], [64]], dense: [200, 100]}  # ours: the publication's sizes are not known to us

train:
  batch_size: 128
  learning_rate: 0.002
  monitor: accuracy
  clip_norm: 1.0
  finetune_share: 0.3
  augment: true
  precision: auto
