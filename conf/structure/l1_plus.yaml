defaults:
  - unrestricted
  - _self_

name: l1_plus
off_block: positive
