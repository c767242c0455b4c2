# @package _global_
defaults:
  - folder
  - _self_
  - override /structure: rlstm

dataset:
  name: folder_mosaic
  images: {mosaic: true}
