name: mlp
kind: mlp
width: 64
depth: 2
dropout: 0.0
