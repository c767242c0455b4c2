title: Voting networks and five baselines
sweeps:
  - ["dataset=CT,CI,HG_small,MR,RP,HG,AS", "model=voten_tuned,voten,voten_minus,tree,forest,lightgbm,mlp,nam", "seed=0,1,2"]
quick: ["dataset=cancer,CT,CI,HG_small", seed=0, dataset.max_rows=4000, train.epochs=5, train.batch_size=256]
