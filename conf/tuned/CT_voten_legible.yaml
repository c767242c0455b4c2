# @package _global_
model:
  legibility: 0.03

train:
  weight_decay: 0.01
