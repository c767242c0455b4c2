# @package _global_
# Breast Cancer Wisconsin (Diagnostic): W. Wolberg, O. Mangasarian, N. Street; UCI. Ships with scikit-learn.
dataset:
  name: cancer
  source: bundled
  target: diagnosis
  classes: {benign: benign, malignant: malignant}
  valid_share: 0.2
  structures: {voten: [8], voten_minus: [], voter_network: [16, 16]}  # ours: the publication has none

train:
  epochs: 40
  batch_size: 64
  learning_rate: 0.003
  weight_decay: 1.0

tuned:
  voten: &voten {model: {feature_knots: 17}}
  voten_minus: *voten
  voten_legible: *voten
  tree: {model: {least_leaf_rows: 10}}
