name: lightgbm
rounds: 2000
patience: 50
leaves: 31
learning_rate: 0.05
l2: 1.0
least_leaf_rows: 20
feature_share: 0.7
