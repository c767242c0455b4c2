defaults:
  - unrestricted
  - _self_

name: block
off_block: zero
