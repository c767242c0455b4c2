dataset:
  name: rows
  source: file
  target: churned
  valid_share: 0.15
  test_share: 0.2
  split_seed: 0
  max_rows: null
  folder: null
  path: rows.csv
  system_path: null
  verify: true
  synthetic: true
  synthetic_rows: 50000
  leaky: false
  files: []
  columns: []
  categorical: []
  one_hot: {}
  ignore:
  - spend
  classes: {}
  structures:
    voten:
    - 32
    - 32
    voten_minus:
    - 8
    voter_network:
    - 16
    - 16
  paper: {}
  images: null
  large: null
  table:
    task: auto
    numeric: []
    dates: []
    test_path: null
    time: null
    group: null
    weight: null
    class_weights: null
    reading:
      decimal: null
      separator: null
      encoding: null
      sheet: null
      dates: null
      missing: []
model:
  name: forest
  trees: 2
  depth: null
  least_leaf_rows: 3
  feature_share: 0.3
train:
  epochs: 30
  batch_size: 256
  learning_rate: 0.003
  weight_decay: 0.05
  schedule: one_cycle
  warmup: 0.2
  monitor: loss
  patience: null
  clip_norm: null
  finetune_share: 1.0
  augment: false
  precision: float32
seed: 0
device: auto
structure: null
overrides:
- dataset
- model
- model.trees
