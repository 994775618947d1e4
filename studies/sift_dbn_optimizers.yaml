# The SIFT-DBN paper's comparison: each optimizer searches a weight per feature and the hidden size.
name: sift_dbn_optimizers
data: demo
split: {folds: 5}
validation: {folds: 3}
seeds: 2
pipeline:
  - face
  - osift
  - minmax           # before `weight`, or scaling would cancel the weights
  - weight
  - dbn: {hidden: {int: [10, 200]}}
optimizer: {compare: [woa, ga, pso, abc, firefly, gwo, random, none]}
budget: 60
baseline: random
