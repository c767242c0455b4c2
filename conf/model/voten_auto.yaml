# The default for a user's own table: a glass network, unless it is clearly less accurate than the best.
# ../sizes.yaml adjusts it once the rows are counted.
name: voten_auto
kind: voting
sizes: [layered, distilled, glass_first, costly]
networks: [glass, dense]
margin: 0.1
certainty: 2.5

glass:
  concepts: 24
  fan_in: 4
  thinning: [0.06, 0.5]
  thinning_penalty: 0.01
  concept_price: 0.00022
  channel_price: 0.00008
  feature_price: 0.00003
  few_rows: 6000
  twins: 0.95
  mending_steps: 200
  polishing_steps: 1200
  mending_pace: 0.3

distilling:
  folds: 8
  most_rows: 200000
  most_features: 200
  weak_evidence: [2.5, 1.5]
  group_evidence: 0.5
  group_gain: 0.01
  bag:
    members: 8
    concepts: 31
    feature_knots: 48
    exact_values: 0
    concept_knots: 17
    batch_size: 128
    learning_rate: 0.01
    weight_decay: 0.005
    step_penalty: 0.01
    channel_penalty: 0.005
    concept_dropout: 0.1
    feature_dropout: 0.005
    averaging: 0.003
    most_steps: 16000
    check_every: 100
    patience: 8
  boosters:
    members: 3
    rounds: 1500
    patience: 30
    learning_rate: 0.07
    row_share: 0.8
    styles:
      - &bushy
        rows_per_leaf: 150
        leaves: [6, 95]
        depth: null
        least_leaf_rows: 5
        l2: 5.0
        tree_features: 0.6
        split_features: 1.0
        least_level_rows: 100
        level_smoothing: 10.0
      - {<<: *bushy, leaves: [40, 40], depth: 6, least_leaf_rows: 3, l2: 2.0, tree_features: 0.8}
      - rows_per_leaf: 400
        leaves: [8, 31]
        depth: null
        least_leaf_rows: 8
        l2: 0.0
        tree_features: 1.0
        split_features: 0.4
        least_level_rows: 20
        level_smoothing: 30.0
  lessons:
    per_row: 10
    least: 40000
    most: 120000
    swap: 0.25
    real_share: 0.1
  student:
    concepts: 47
    feature_knots: 64
    exact_values: 160
    concept_knots: 17
    batch_size: 256
    learning_rate: 0.02
    weight_decay: 0.002
    step_penalty: 0.0
    channel_penalty: 0.0
    concept_dropout: 0.0
    feature_dropout: 0.0
    averaging: 0.05
    steps: 6000
    cooling: 0.45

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
