# @package _global_
train:
  weight_decay: 0.01
