# @package _global_
# Conversion of sponsored search: IJCAI-18, Alimama.
# The training settings are not tuned on these files: they follow data of a like size.
dataset:
  name: RP
  format: alimama
  source: published
  files:
    - name: round1_ijcai_18_train_20180301.txt
      hint: It needs an account at https://tianchi.aliyun.com/competition/entrance/231647/information.
  target: is_trade
  classes: {"0": no trade, "1": trade}
  leaky: false
  synthetic_rows: 50000
  structures: {voten: [8, 8], voten_minus: [], voter_network: [64, 96, 64]}
  paper: {epochs: 80, batch_size: 128, learning_rate: 0.0001, patience: null}

train:
  epochs: 6
  learning_rate: 0.002
  weight_decay: 1.0
  monitor: auc

tuned:
  voten: &voten {model: {feature_knots: 33}}
  voten_minus: *voten
  voten_legible: *voten
  tree: {model: {least_leaf_rows: 200}}
  forest: {model: {least_leaf_rows: 50}}
  mlp: {model: {width: 12, depth: 3}}
