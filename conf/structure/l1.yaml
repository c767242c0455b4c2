defaults:
  - unrestricted
  - _self_

name: l1
off_block: absolute
