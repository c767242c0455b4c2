title: The MLP by depth and by width, on validation rows
split: valid
sweeps:
  - ["dataset=CT,CI,HG_small,MR,RP,HG,AS", model=mlp, "model.depth=1,2,3,4,5,7,9"]
  - ["dataset=CT,CI,HG_small,MR,RP,HG,AS", model=mlp, "model.width=12,32,64,128,256"]
quick: ["dataset=cancer,CI", dataset.max_rows=4000, train.epochs=5, train.batch_size=256]
