# A curve for each feature and a few named interactions, whatever that costs in accuracy.
defaults:
  - voten_auto
  - _self_

name: voten_glass
networks: [glass]
sizes: [layered, distilled, costly]  # `layered` gives the schedule on which a pruned network is fine-tuned
