name: tree
kind: trees
trees: 1
depth: null
least_leaf_rows: 20
feature_share: 1.0
