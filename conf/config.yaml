# Later entries win. A data set may also have `tuned`: settings for one model or structure, by its name.
defaults:
  - _self_
  - model: voten
  - structure: null
  - dataset: cancer
  - train: null

seed: 0
device: auto
refit: false
threshold: null

dataset:
  valid_share: 0.1
  test_share: 0.2
  split_seed: 0
  max_rows: null
  path: null
  verify: true
  ignore: []
  synthetic: false

train:
  epochs: 20
  batch_size: 1024
  learning_rate: 0.01
  weight_decay: 0.05
  schedule: one_cycle
  warmup: 0.2
  monitor: loss
  patience: null
  clip_norm: null
  muon_rate: 0.0
