# For model=voten_auto. Each entry applies from so many training rows and outputs on, and later entries win.
- rows: 0
  train: {epochs: 30, batch_size: 64, learning_rate: 0.04, weight_decay: 0.2}
- rows: 0
  outputs: 4
  model: {hidden: [32]}
  train: {learning_rate: 0.05, weight_decay: 0.1}
- rows: 2000
  model: {smoothness: 1.25, concept_knots: 9}
  train: {batch_size: 256, learning_rate: 0.1, weight_decay: 0.02}
- rows: 15000
  model: {smoothness: 0.3, feature_knots: 129, legibility: 0.001}
  train: {epochs: 10, batch_size: 1024, weight_decay: 0.2}
- rows: 100000
  model: {hidden: [32, 32], smoothness: 0.5, concept_knots: 17}
  train: {epochs: 15, batch_size: 2048, weight_decay: 0.03}
- rows: 300000
  model: {hidden: [64, 64]}
  train: {epochs: 20, weight_decay: 0.01}
- rows: 3000000
  train: {epochs: 5, batch_size: 8192}
