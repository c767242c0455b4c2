# The default for a user's own table. ../sizes.yaml adjusts it and its training once the rows are counted.
name: voten_auto
hidden: [16]
voter_network: [16, 16]
engine: table
curves: grids
smoothness: 2.0
shares: uniform
volume_rate: 0.0
feature_knots: 17
concept_knots: 5
initial_spread: 0.1
legibility: 0.003
centre_outputs: true
