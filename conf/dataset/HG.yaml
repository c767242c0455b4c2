# @package _global_
# HIGGS: D. Whiteson, UCI Machine Learning Repository; CC BY 4.0.
# The training settings are not tuned on the whole file.
defaults:
  - HG_small
  - _self_

dataset:
  name: HG
  format: higgs
  files:
    - name: HIGGS.csv.gz
      url: https://archive.ics.uci.edu/ml/machine-learning-databases/00280/HIGGS.csv.gz
      checksum: sha256:ea302c18164d4e3d916a1e2e83a9a8d07069fa6ebc7771e4c0540d54e593b698
      packed: true
  large: {rows: [10000000, 500000, 500000], header: false}
  synthetic_rows: 50000

train:
  epochs: 5
  batch_size: 4096
  weight_decay: 0.03

tuned:
  voten_tuned: {model: {sizes: [layered, accurate], teacher: {share: 0.0}}}
  forest: {model: {trees: 30, least_leaf_rows: 100}}
  lightgbm: {model: {rounds: 1000, leaves: 255, learning_rate: 0.1}}
  mlp: {model: {dropout: 0.0}, train: {epochs: 10, batch_size: 2048, weight_decay: 0.03}}
  nam: {train: {epochs: 1, batch_size: 1024}}
