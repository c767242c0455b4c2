# The default for a user's own table. ../sizes.yaml adjusts it and its training once the rows are counted.
name: voten_auto
kind: voting
sizes: [layered]
hidden: [16]
voter_network: [16, 16]
engine: table
curves: grids
smoothness: 2.0
shares: uniform
volume_rate: 0.0
level_scale: 1.0
noise: 0.0
feature_knots: 17
concept_knots: 5
initial_spread: 0.1
legibility: 0.003
centre_outputs: true
teacher:
  share: 0.0
  copies: 2
  swap: 0.1
  lightgbm:
    name: lightgbm
    rounds: 600
    patience: 50
    leaves: 31
    learning_rate: 0.05
    l2: 1.0
    least_leaf_rows: 20
    feature_share: 0.7
