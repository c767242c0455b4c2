# Later entries win: a data set may adjust the model and training, and tuned/ one pairing of the two.
defaults:
  - _self_
  - model: voten
  - structure: null
  - dataset: cancer
  - optional tuned: ${dataset}_${model}
  - optional tuned@structure_tuned: ${dataset}_${structure}
  - train: null

seed: 0
device: auto

dataset:
  valid_share: 0.1
  test_share: 0.2
  split_seed: 0
  max_rows: null
  path: null
  verify: true
  ignore: []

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
