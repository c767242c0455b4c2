dataset:
  name: cancer
  source: bundled
  target: diagnosis
  valid_share: 0.2
  test_share: 0.2
  split_seed: 0
  max_rows: null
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
  classes:
    benign: benign
    malignant: malignant
  structures:
    voten:
    - 8
    voten_minus: []
    voter_network:
    - 16
    - 16
  paper: {}
  images: null
  large: null
  table: null
model:
  name: voten
  hidden:
  - 2
  voter_network:
  - 3
  engine: table
  shares: uniform
  feature_knots: 17
  concept_knots: 17
  initial_spread: 0.03
  legibility: 0.0
  centre_outputs: true
  curves: networks
  smoothness: 0.5
  volume_rate: 0.0
  level_scale: 1.0
  noise: 0.0
  teacher: null
  by_size: true
train:
  epochs: 4
  batch_size: 64
  learning_rate: 0.003
  weight_decay: 1.0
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
device: cpu
structure: null
overrides:
- model.hidden
- model.voter_network
- train.epochs
- device
