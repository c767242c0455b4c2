# @package _global_
# Claim prediction: Allstate.
# The training settings are not tuned on these files: they follow data of a like size.
dataset:
  name: AS
  format: allstate
  source: published
  files:
    - name: train_set.csv
      hint: It needs an account at https://www.kaggle.com/c/ClaimPredictionChallenge.
  large: {rows: [11684290, 500000, 1000000], header: true}
  columns: [
    Row_ID, Household_ID, Vehicle, Calendar_Year, Model_Year, Blind_Make, Blind_Model, Blind_Submodel,
    Cat1, Cat2, Cat3, Cat4, Cat5, Cat6, Cat7, Cat8, Cat9, Cat10, Cat11, Cat12, OrdCat,
    Var1, Var2, Var3, Var4, Var5, Var6, Var7, Var8, NVCat, NVVar1, NVVar2, NVVar3, NVVar4, Claim_Amount
  ]
  categorical: [
    Blind_Make, Blind_Model, Blind_Submodel, NVCat,
    Cat1, Cat2, Cat3, Cat4, Cat5, Cat6, Cat7, Cat8, Cat9, Cat10, Cat11, Cat12
  ]
  ignore: [Row_ID, Household_ID, Calendar_Year]
  target: Claim_Amount
  classes: {"0": no claim, "1": claim}
  synthetic_rows: 50000
  structures: {voten: [64, 64], voten_minus: [16], voter_network: [64, 96, 64]}

train:
  epochs: 3
  batch_size: 4096
  learning_rate: 0.003
  weight_decay: 0.3
  monitor: auc

tuned:
  voten: &voten {model: {feature_knots: 33}}
  voten_minus: *voten
  voten_legible: *voten
  tree: {model: {least_leaf_rows: 200}}
  forest: {model: {least_leaf_rows: 500}}
  mlp: {model: {width: 64, depth: 4}}
