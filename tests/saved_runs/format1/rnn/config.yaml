dataset:
  name: digits_mosaic
  source: bundled
  target: class
  valid_share: 0.15
  test_share: 0.2
  split_seed: 0
  max_rows: 60
  folder: null
  path: null
  system_path: null
  verify: true
  synthetic: false
  synthetic_rows: 50000
  leaky: false
  files: []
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
    mosaic: true
    size: null
    shift: 0
    mirror: false
  large: null
  table: null
model: null
train:
  epochs: 2
  batch_size: 64
  learning_rate: 0.005
  weight_decay: 0.05
  schedule: one_cycle
  warmup: 0.2
  monitor: accuracy
  patience: null
  clip_norm: 1.0
  finetune_share: 0.6
  augment: true
  precision: auto
seed: 0
device: auto
structure:
  name: conv_rlstm
  slices: 4
  stem:
  - - 2
    - 3
  encoder:
  - 4
  hidden: 4
  state: null
  head: []
  dropout: 0.2
overrides:
- dataset
- dataset.max_rows
- train.epochs
- structure
- structure.stem
- structure.encoder
- structure.hidden
