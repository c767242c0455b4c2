# A model names these lists in `sizes`. An entry applies from so many training rows and outputs on, and later ones win.
layered:
  - rows: 0
    train: {epochs: 30, batch_size: 64, learning_rate: 0.04, weight_decay: 0.2}
  - rows: 0
    outputs: 4
    model: {hidden: [32]}
    train: {learning_rate: 0.05, weight_decay: 0.1}
  - rows: 2000
    model: {smoothness: 1.25, concept_knots: 9, level_scale: 0.3, noise: 0.03}
    train: {batch_size: 256, muon_rate: 0.02, learning_rate: 0.1, weight_decay: 0.12}
  - rows: 15000
    model: {smoothness: 0.35, feature_knots: 129, legibility: 0.001, noise: 0.012}
    train: {epochs: 10, batch_size: 1024, weight_decay: 0.25}
  - rows: 100000
    model: {hidden: [16, 64], smoothness: 0.5, feature_knots: 257, concept_knots: 17, noise: 0.005}
    train: {epochs: 15, batch_size: 2048, muon_rate: 0.03, learning_rate: 0.3, weight_decay: 0.03, warmup: 0.05}
  - rows: 300000
    model: {hidden: [32, 128]}
    train: {batch_size: 4096, weight_decay: 0.005}
  - &huge {rows: 3000000, train: {epochs: 5, batch_size: 8192}}

# On top of `layered`: more time, a teacher, and no legibility penalty.
accurate:
  - {rows: 0, model: {legibility: 0.0}}
  - {rows: 2000, model: {noise: 0.01, teacher: {share: 0.5, copies: 8}}, train: {weight_decay: 0.05}}
  - rows: 15000
    model: {hidden: [16, 32], smoothness: 0.5, noise: 0.005, teacher: {share: 0.7, copies: 3}}
    train: {epochs: 15}
  - rows: 100000
    model: {hidden: [32, 128], noise: 0.01, teacher: {share: 0.0}}
    train: {epochs: 30, weight_decay: 0.03}
  - rows: 300000
    model: {hidden: [32, 256], members: 4, noise: 0.004}
    train: {epochs: 25, muon_rate: 0.05, learning_rate: 0.45, weight_decay: 0.01}
  - {rows: 0, outputs: 11, model: {teacher: {share: 0.0}}}  # LightGBM grows a tree for each class
  - *huge
  - {rows: 3000000, model: {members: 1}}  # each would hold a copy of the rows

# A few rows need few made-up ones, and with many rows the members differ less.
distilled:
  - {rows: 0, model: {distilling: {lessons: {least: 8000}, student: {steps: 1500}}}}
  - {rows: 300, model: {distilling: {lessons: {least: 40000}, student: {steps: 6000}}}}
  - {rows: 1500, model: {distilling: {bag: {members: 4}, boosters: {members: 2}}}}

# On top of `distilled`. From a large table, a deeper network may learn what the teacher cannot.
glass_first:
  - {rows: 50000, model: {networks: [glass, dense, layered]}}

# On top of `distilled`: a larger teacher and student.
dense_first:
  - rows: 300
    model:
      distilling:
        bag: {members: 16, most_steps: 24000}
        boosters: {members: 6, learning_rate: 0.05, rounds: 2500, patience: 40}
        lessons: {per_row: 20, least: 80000, most: 240000, real_share: 0.04}
        student: {concepts: 95, steps: 10000}
  - {rows: 50000, model: {networks: [dense, layered]}}

# Last of all. Boosting costs rows times classes.
costly:
  - {rows: 50000, model: &brief {distilling: {boosters: {members: 2, rounds: 600, learning_rate: 0.12}}}}
  - {rows: 0, outputs: 8, model: *brief}
  - rows: 50000
    outputs: 3
    model: {distilling: {most_rows: 100000, boosters: {rounds: 200, learning_rate: 0.12}}}
