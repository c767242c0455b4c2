# The published schedules: Adam at a constant rate, on the data as it is. They take hours to days on a CPU.
epochs: ${dataset.paper.epochs}
batch_size: ${dataset.paper.batch_size}
learning_rate: ${dataset.paper.learning_rate}
patience: ${dataset.paper.patience}
weight_decay: 0.0
schedule: constant
monitor: loss
clip_norm: null
muon_rate: 0.0
finetune_share: 1.0
augment: false
precision: float32
