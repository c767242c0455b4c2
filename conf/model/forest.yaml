name: forest
kind: trees
trees: 100
depth: null
least_leaf_rows: 3
feature_share: 0.3
