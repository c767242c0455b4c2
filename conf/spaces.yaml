# What `voten tune` searches, unless it is given a space: words in Hydra's grammar, for each way of learning.

# For a user's table. Choosing among many trials needs more validation rows than one training does.
validation:
  - dataset.valid_needs.per_root=30
  - dataset.valid_needs.most_share=0.2

# The teacher, and how much an interaction must gain.
glass:
  - &bag_rate model.distilling.bag.learning_rate=tag(log,interval(0.004,0.025))
  - &steps model.distilling.bag.step_penalty=tag(log,interval(0.001,0.1))
  - &channels model.distilling.bag.channel_penalty=tag(log,interval(0.0005,0.03))
  - &dropout model.distilling.bag.concept_dropout=interval(0,0.3)
  - &rows model.distilling.boosters.row_share=interval(0.5,1)
  - &swap model.distilling.lessons.swap=interval(0.05,0.7)
  - model.glass.concept_price=tag(log,interval(0.001,0.02))

dense:
  - *bag_rate
  - *steps
  - *channels
  - *dropout
  - *rows
  - *swap
  - model.distilling.student.learning_rate=tag(log,interval(0.008,0.04))

grids:
  - train.learning_rate=tag(log,interval(0.01,0.5))
  - train.weight_decay=tag(log,interval(0.003,0.5))
  - model.smoothness=tag(log,interval(0.2,3))
  - model.noise=tag(log,interval(0.001,0.05))
  - model.feature_knots=17,33,65,129,257
  - model.concept_knots=5,9,17

networks:
  - &rate train.learning_rate=tag(log,interval(0.0005,0.03))
  - &decay train.weight_decay=tag(log,interval(0.003,1))
  - model.feature_knots=17,33,65,129
  - model.concept_knots=5,9,17

direct: [*rate, *decay]

mlp:
  - *rate
  - *decay
  - model.width=tag(log,range(16,257))
  - model.depth=range(1,8)
  - model.dropout=interval(0,0.4)

trees:
  - model.least_leaf_rows=tag(log,range(1,201))
  - model.feature_share=interval(0.1,1)

lightgbm:
  - model.learning_rate=tag(log,interval(0.01,0.2))
  - model.leaves=tag(log,range(4,513))
  - model.least_leaf_rows=tag(log,range(2,201))
  - model.l2=tag(log,interval(0.01,100))
  - model.feature_share=interval(0.3,1)

images:
  - train.learning_rate=tag(log,interval(0.0003,0.01))
  - train.weight_decay=tag(log,interval(0.003,0.5))
  - structure.dropout=interval(0,0.4)
