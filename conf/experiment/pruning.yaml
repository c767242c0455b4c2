title: Lazy pruning to a tenth, with the MLP's score as a line
then: prune
keep: 0.1
sweeps:
  - ["dataset=CT,CI,HG_small,MR,RP,HG,AS", "model=voten,mlp"]
quick: ["dataset=cancer,CI", dataset.max_rows=10000, train.epochs=5, train.batch_size=256]
