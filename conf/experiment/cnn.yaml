title: CNN structures, their accuracy and ECD
then: ecd
sweeps:
  - ["dataset=mnist,fashion_mnist,cifar10", structure=unrestricted]
  - ["dataset=mnist,fashion_mnist,cifar10", "structure=block,l1,l1_plus"]
quick: ["dataset=digits,mnist", dataset.max_rows=3000, train.epochs=5]
published:  # Rieger et al., 2018
  mnist: {unrestricted: 99.16, block: 99.29, l1: 99.20, l1_plus: 99.25}
  fashion_mnist: {unrestricted: 91.98, block: 91.84, l1: 92.21, l1_plus: 92.55}
  cifar10: {unrestricted: 83.02, block: 71.75, l1: 84.20, l1_plus: 84.07}
