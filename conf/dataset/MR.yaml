# @package _global_
# Transport mode recommendation: KDD Cup 2019, Baidu.
# The training settings are not tuned on these files: they follow data of a like size.
dataset:
  name: MR
  format: baidu
  source: published
  files:
    - name: train_queries.csv
      hint: &hint The four files need an account at https://dianshi.bce.baidu.com/competition/29/question.
    - {name: train_plans.csv, hint: *hint}
    - {name: train_clicks.csv, hint: *hint}
    - {name: profiles.csv, hint: *hint}
  target: click_mode
  leaky: false
  synthetic_rows: 50000
  structures: {voten: [16, 16], voten_minus: [16], voter_network: [64, 96, 64]}
  paper: {epochs: 150, batch_size: 128, learning_rate: 0.0003, patience: null}

train:
  epochs: 10
  learning_rate: 0.003
  weight_decay: 0.3

tuned:
  voten: &voten {model: {feature_knots: 33}}
  voten_minus: *voten
  voten_legible: *voten
  tree: {model: {least_leaf_rows: 200}}
  forest: {model: {least_leaf_rows: 10}}
  mlp: {model: {width: 128, depth: 7}}
