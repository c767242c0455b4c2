name: unrestricted
stages: ${dataset.structures.stages}
dense: ${dataset.structures.dense}
dropout: 0.1
layers: 2
penalty: 1.0
start_from: null
