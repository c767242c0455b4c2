# Direct votes, and a few concepts of a few features each, whatever that costs in accuracy.
defaults:
  - voten_auto
  - _self_

name: voten_glass
networks: [glass]
sizes: [layered, distilled, costly]  # `layered` gives the schedule on which a pruned network is fine-tuned
