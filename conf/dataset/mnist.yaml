# @package _global_
# MNIST: Y. LeCun, C. Cortes, C. Burges.
defaults:
  - shared/images@_global_
  - _self_
  - override /model: null
  - override /structure: unrestricted

dataset:
  name: mnist
  folder: mnist
  source: published
  images: {format: idx}
  files:
    - name: train-images-idx3-ubyte.gz
      url: https://ossci-datasets.s3.amazonaws.com/mnist/train-images-idx3-ubyte.gz
      checksum: md5:6bbc9ace898e44ae57da46a324031adb
    - name: train-labels-idx1-ubyte.gz
      url: https://ossci-datasets.s3.amazonaws.com/mnist/train-labels-idx1-ubyte.gz
      checksum: md5:a25bea736e30d166cdddb491f175f624
    - name: t10k-images-idx3-ubyte.gz
      url: https://ossci-datasets.s3.amazonaws.com/mnist/t10k-images-idx3-ubyte.gz
      checksum: md5:2646ac647ad5339dbf082846283269ea
    - name: t10k-labels-idx1-ubyte.gz
      url: https://ossci-datasets.s3.amazonaws.com/mnist/t10k-labels-idx1-ubyte.gz
      checksum: md5:27ae3e4e09519cfbb04c329615203637
  classes: {"0": "0", "1": "1", "2": "2", "3": "3", "4": "4", "5": "5", "6": "6", "7": "7", "8": "8", "9": "9"}
  paper: {epochs: 1000, batch_size: 128, learning_rate: 0.001, patience: 8}  # the batch and the rate are ours

train:
  epochs: 4
