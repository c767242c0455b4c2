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
    class_weights: balanced
    reading:
      decimal: null
      separator: null
      encoding: null
      sheet: null
      dates: null
      missing: []
model:
  name: voten_auto
  hidden:
  - 3
  - 2
  voter_network:
  - 3
  engine: table
  shares: uniform
  feature_knots: 5
  concept_knots: 5
  initial_spread: 0.1
  legibility: 0.003
  centre_outputs: true
  curves: grids
  smoothness: 2.0
  volume_rate: 0.0
train:
  epochs: 3
  batch_size: 64
  learning_rate: 0.04
  weight_decay: 0.2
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
- train.epochs
- model.hidden
- model.feature_knots
- model.voter_network
