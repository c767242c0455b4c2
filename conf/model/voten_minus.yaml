defaults:
  - voten
  - _self_

name: voten_minus
hidden: ${dataset.structures.voten_minus}
