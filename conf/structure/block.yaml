defaults:
  - unrestricted
  - _self_

name: block
