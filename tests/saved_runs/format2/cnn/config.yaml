dataset:
  name: digits
  source: bundled
  target: class
  valid_share: 0.15
  test_share: 0.2
  split_seed: 0
  format: plain
  folds: null
  fold: 0
  max_rows: 100
  folder: null
  path: null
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
  ignore: []
  classes: {}
  structures:
    stages:
    - - 16
    - - 32
    dense:
    - 100
    - 50
  paper: {}
  images:
    format: digits
    mosaic: false
    size: null
    shift: 0
    mirror: false
    range: null
  large: null
  table: null
  valid_needs: null
model: null
train:
  epochs: 1
  batch_size: 64
  learning_rate: 0.005
  weight_decay: 0.05
  schedule: one_cycle
  warmup: 0.2
  monitor: accuracy
  patience: null
  clip_norm: 1.0
  muon_rate: 0.0
  finetune_share: 0.6
  augment: true
  precision: auto
seed: 0
device: auto
structure:
  name: unrestricted
  stages:
  - - 2
  dense:
  - 10
  - 10
  dropout: 0.1
  layers: 1
  off_block: free
  penalty: 1.0
  start_from: null
  kind: cnn
overrides:
- dataset
- dataset.max_rows
- train.epochs
- structure.stages
- structure.dense
- structure.layers
refit: false
