# @package _global_
# Covertype: J. Blackard, UCI Machine Learning Repository; CC BY 4.0.
dataset:
  name: CT
  source: published
  files:
    - name: covtype.data.gz
      url: https://archive.ics.uci.edu/ml/machine-learning-databases/covtype/covtype.data.gz
      checksum: sha256:0a9371cef7c964b5475d6053cc3e0894a5aa6f65ad1ed3ecb01c45aa96217945
  columns:
    - Elevation
    - Aspect
    - Slope
    - Horizontal_Distance_To_Hydrology
    - Vertical_Distance_To_Hydrology
    - Horizontal_Distance_To_Roadways
    - Hillshade_9am
    - Hillshade_Noon
    - Hillshade_3pm
    - Horizontal_Distance_To_Fire_Points
    - Wilderness_Area
    - Soil_Type
    - Cover_Type
  one_hot:
    Wilderness_Area: {size: 4, levels: [Rawah, Neota, Comanche Peak, Cache la Poudre]}
    Soil_Type: {size: 40}
  target: Cover_Type
  classes:
    "1": Spruce/Fir
    "2": Lodgepole Pine
    "3": Ponderosa Pine
    "4": Cottonwood/Willow
    "5": Aspen
    "6": Douglas-fir
    "7": Krummholz
  valid_share: 0.05
  paper: {epochs: 400, batch_size: 128, learning_rate: 0.0003, patience: null}
  structures: {voten: [64, 64], voten_minus: [32, 32], voter_network: [32, 32, 32]}

train:
  epochs: 40
  batch_size: 2048
  learning_rate: 0.006
  weight_decay: 0.03
  monitor: auc

tuned:
  voten: &voten {model: {feature_knots: 129, volume_rate: 50.0}}
  voten_minus: *voten
  voten_legible:
    model: {feature_knots: 129, legibility: 0.007, coverage_weight: 0.55, volume_rate: 20.0}
    train: {epochs: 30, weight_decay: 0.01}
  voten_tuned:
    model:
      sizes: []
      hidden: [32, 256]
      feature_knots: 257
      concept_knots: 17
      smoothness: 0.5
      level_scale: 0.3
      initial_spread: 0.03
      noise: 0.004
      members: 6
    train: {epochs: 27, batch_size: 4096, muon_rate: 0.05, learning_rate: 0.45, weight_decay: 0.01, warmup: 0.05}
  tree: {model: {least_leaf_rows: 3}}
  forest: {model: {trees: 60, least_leaf_rows: 1, feature_share: 0.5}}
  lightgbm: {model: {rounds: 300, leaves: 512, learning_rate: 0.1, feature_share: 1.0}}
  mlp: {model: {width: 128, depth: 7}, train: {epochs: 20, batch_size: 1024, learning_rate: 0.01}}
  nam: {train: {epochs: 4, batch_size: 512, learning_rate: 0.01}}
