# @package _global_
# Census-Income (KDD): US Census Bureau, UCI Machine Learning Repository.
dataset:
  name: CI
  source: published
  files:
    - name: census-income.data.gz
      url: https://archive.ics.uci.edu/ml/machine-learning-databases/census-income-mld/census-income.data.gz
      checksum: md5:887f4dc410a99bc332bddbb0a4195b88
    - name: census-income.test.gz
      role: test
      url: https://archive.ics.uci.edu/ml/machine-learning-databases/census-income-mld/census-income.test.gz
      checksum: md5:b82952d217858365c8e597827e3e5468
  archives:
    - {name: census+income+kdd.zip, url: "https://archive.ics.uci.edu/static/public/117/census+income+kdd.zip"}
    - {name: census.tar.gz}
  columns: [
    age, class of worker, industry code, occupation code, education, wage per hour, enrolled last week,
    marital status, major industry, major occupation, race, Hispanic origin, sex, union member,
    reason for unemployment, employment status, capital gains, capital losses, dividends, tax filer status,
    previous region, previous state, household status, household summary, instance weight,
    migration change in MSA, migration change in region, migration within region, same house a year ago,
    previous residence in sunbelt, employer size, parents present, father's birth country,
    mother's birth country, own birth country, citizenship, self-employed, veteran's questionnaire,
    veterans' benefits, weeks worked, year, income
  ]
  categorical: [
    class of worker, industry code, occupation code, education, enrolled last week, marital status,
    major industry, major occupation, race, Hispanic origin, sex, union member, reason for unemployment,
    employment status, tax filer status, previous region, previous state, household status,
    household summary, migration change in MSA, migration change in region, migration within region,
    same house a year ago, previous residence in sunbelt, parents present, father's birth country,
    mother's birth country, own birth country, citizenship, self-employed, veteran's questionnaire,
    veterans' benefits
  ]
  ignore: [instance weight, year]
  target: income
  classes: {"- 50000.": under 50K, "50000+.": over 50K}
  paper: {epochs: 50, batch_size: 64, learning_rate: 0.0001, patience: null}
  structures: {voten: [4, 4], voten_minus: [], voter_network: [8, 64, 16]}

train:
  epochs: 10
  monitor: auc

tuned:
  voten: &voten {model: {feature_knots: 33, concept_knots: 9}}
  voten_minus: *voten
  voten_legible: *voten
  voten_tuned:
    model:
      sizes: []
      hidden: [32]
      feature_knots: 257
      concept_knots: 9
      smoothness: 0.25
      level_scale: 0.3
      initial_spread: 0.03
      teacher: {share: 0.9, copies: 1, swap: 0.0, lightgbm: {learning_rate: 0.03, feature_share: 0.4}}
    train: {epochs: 12, learning_rate: 0.05, weight_decay: 0.1}
  tree: {model: {least_leaf_rows: 400}}
  forest: {model: {least_leaf_rows: 10, feature_share: 0.2}}
  lightgbm: {model: {rounds: 600, learning_rate: 0.03, feature_share: 0.4}}
  mlp: {model: {width: 32, depth: 2, dropout: 0.1}, train: {weight_decay: 0.1}}
  nam: {train: {weight_decay: 0.005}}
