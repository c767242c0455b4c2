# @package _global_
# Fashion-MNIST: H. Xiao, K. Rasul, R. Vollgraf; MIT licence.
defaults:
  - shared/images@_global_
  - _self_
  - override /model: null
  - override /structure: unrestricted

dataset:
  name: fashion_mnist
  folder: fashion_mnist
  system_path: /usr/share/datasets/fashion-mnist  # Debian's package dataset-fashion-mnist
  source: published
  images: {format: idx, shift: 0, mirror: true}
  files:
    - name: train-images-idx3-ubyte.gz
      url: https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion/train-images-idx3-ubyte.gz
      checksum: md5:f4a8712d7a061bf5bd6d2ca38dc4d50a
    - name: train-labels-idx1-ubyte.gz
      url: https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion/train-labels-idx1-ubyte.gz
      checksum: md5:9018921c3c673c538a1fc5bad174d6f9
    - name: t10k-images-idx3-ubyte.gz
      url: https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion/t10k-images-idx3-ubyte.gz
      checksum: md5:8181f5470baa50b63fa0f6fddb340f0a
    - name: t10k-labels-idx1-ubyte.gz
      url: https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion/t10k-labels-idx1-ubyte.gz
      checksum: md5:15d484375f8d13e6eb1aabb0c3f46965
  classes:
    "0": T-shirt/top
    "1": Trouser
    "2": Pullover
    "3": Dress
    "4": Coat
    "5": Sandal
    "6": Shirt
    "7": Sneaker
    "8": Bag
    "9": Ankle boot
  paper: {epochs: 1000, batch_size: 128, learning_rate: 0.001, patience: 8}  # the batch and the rate are ours

train:
  epochs: 12
