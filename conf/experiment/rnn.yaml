title: Recurrent cells, their accuracy and ECS
then: ecs
sweeps:
  - ["dataset=mnist_mosaic,fashion_mosaic", "structure=shallow,deep,conv_deep,rlstm,conv_rlstm"]
quick: [dataset=digits_mosaic, train.epochs=10]
published:  # Rieger et al., 2018
  mnist_mosaic: {shallow: 98.12, deep: 98.16, conv_deep: 99.22, rlstm: 98.50, conv_rlstm: 99.26}
  fashion_mosaic: {shallow: 90.00, deep: 89.81, conv_deep: 92.87, rlstm: 91.35, conv_rlstm: 93.33}
