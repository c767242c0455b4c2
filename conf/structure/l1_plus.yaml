defaults:
  - unrestricted
  - _self_

name: l1_plus
