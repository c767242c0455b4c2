# @package _global_
model:
  legibility: 0.03
  volume_rate: 0.0

train:
  epochs: 30
  weight_decay: 0.01
