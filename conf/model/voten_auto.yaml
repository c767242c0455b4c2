# The default for a user's own table: the readable model, unless it is clearly less accurate than the best.
# ../sizes.yaml adjusts it once the rows are counted.
name: voten_auto
kind: voting
sizes: [layered, distilled, glass_first, costly]
networks: [glass, dense]
margin: 0.1
certainty: 2.5

glass:
  concepts: 10
  fan_in: 3
  knots: 64
  link: auto
  concept_price: 0.003
  channel_price: 0.001
  feature_price: 0.0

distilling:
  teacher: null
  most_rows: 200000
  most_features: 200
  weak_evidence: [2.5, 1.5]
  bag:
    members: 8
    most_steps: 12000
    batch_size: 128
    learning_rate: 0.01
    weight_decay: 0.005
    step_penalty: 0.01
    channel_penalty: 0.005
    concept_dropout: 0.05
  boosters:
    members: 3
    rounds: 900
    patience: 20
    learning_rate: 0.12
    row_share: 0.8
  lessons:  # the transfer set
    per_row: 10
    least: 40000
    most: 120000
    swap: 0.5
    real_share: 0.1
  student:
    concepts: 47
    steps: 6000
    feature_knots: 64
    concept_knots: 17
    batch_size: 256
    learning_rate: 0.02
    weight_decay: 0.002
    channel_penalty: 0.0

# The layered network: for large tables, and for users who set any of these keys.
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
members: 1
legibility: 0.003
paths_weight: 0.0
coverage_weight: 0.0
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
