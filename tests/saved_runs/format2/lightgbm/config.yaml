dataset:
  name: rows
  source: file
  target: spend
  valid_share: null
  test_share: 0.2
  split_seed: 0
  format: plain
  folds: null
  fold: 0
  max_rows: null
  folder: null
  path: rows.csv
  system_path: null
  verify: true
  synthetic: false
  synthetic_rows: 50000
  leaky: false
  files: []
  archives: []
  columns: []
  categorical: []
  one_hot: {}
  ignore:
  - status
  - grade
  - claims
  - years
  - w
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
    as_format_1: false
    positive: null
    increasing: []
    decreasing: []
    special: {}
    objective: null
    exposure: null
    tweedie_power: null
    quantile: null
    huber_delta: null
  valid_needs:
    per_root: 7.0
    minority_rows: 100
    most_share: 0.1
model:
  name: lightgbm
  rounds: 5
  patience: 50
  leaves: 31
  learning_rate: 0.05
  l2: 1.0
  least_leaf_rows: 20
  feature_share: 0.7
  kind: lightgbm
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
  muon_rate: 0.0
  finetune_share: 1.0
  augment: false
  precision: float32
seed: 0
device: auto
structure: null
overrides:
- dataset
- model
- model.rounds
- dataset.target
- dataset.ignore
- dataset.path
- dataset.name
refit: false
