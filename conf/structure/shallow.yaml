name: shallow
slices: 4
stem: []
encoder: []
hidden: 256
state: 256
head: []
dropout: 0.2
