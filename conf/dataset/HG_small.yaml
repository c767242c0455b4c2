# @package _global_
# A small part of HIGGS: D. Whiteson, UCI Machine Learning Repository; CC BY 4.0.
dataset:
  name: HG_small
  folder: HG
  source: published
  files:
    - name: HIGGS_subset.csv.gz
      hint: >-
        Any rows of https://archive.ics.uci.edu/ml/machine-learning-databases/00280/HIGGS.csv.gz will do:
        `gunzip -c HIGGS.csv.gz | head -n 51233 | gzip > HIGGS_subset.csv.gz`.
  columns: [
    label, lepton pT, lepton eta, lepton phi, missing energy magnitude, missing energy phi, jet 1 pt,
    jet 1 eta, jet 1 phi, jet 1 b-tag, jet 2 pt, jet 2 eta, jet 2 phi, jet 2 b-tag, jet 3 pt, jet 3 eta,
    jet 3 phi, jet 3 b-tag, jet 4 pt, jet 4 eta, jet 4 phi, jet 4 b-tag, m_jj, m_jjj, m_lv, m_jlv, m_bb,
    m_wbb, m_wwbb
  ]
  target: label
  classes: {"0": background, "1": signal}
  structures: {voten: [64, 64], voten_minus: [8], voter_network: [64, 96, 64]}

train:
  epochs: 8
  learning_rate: 0.003
  weight_decay: 1.0
  monitor: auc

tuned:
  voten: &voten {model: {feature_knots: 33}}
  voten_minus: *voten
  voten_legible: *voten
  voten_tuned:
    model:
      sizes: []
      hidden: [16, 64]
      feature_knots: 33
      concept_knots: 9
      smoothness: 1.0
      initial_spread: 0.03
      teacher: {share: 0.7, copies: 8, swap: 0.4, lightgbm: {leaves: 63, learning_rate: 0.02}}
    train: {epochs: 30, batch_size: 512, muon_rate: 0.02, learning_rate: 0.1, weight_decay: 0.05}
  tree: {model: {least_leaf_rows: 100}}
  forest: {model: {least_leaf_rows: 15}}
  lightgbm: {model: {rounds: 600, leaves: 63, learning_rate: 0.02}}
  mlp:
    model: {width: 64, depth: 4, dropout: 0.1}
    train: {epochs: 60, batch_size: 256, learning_rate: 0.005, weight_decay: 0.4}
  nam: {train: {batch_size: 256, weight_decay: 0.05}}
