# Five optimizers search the feature set and the size of a deep belief network, at equal budgets.
# On your own faces:  emostudy run studies/woa_vs_ga.yaml --data PATH
name: woa_vs_ga
data: demo
split: {folds: 5}
validation: {folds: 3}
seeds: 3
metric: accuracy
pipeline:
  - face
  - choice: [lbp, hog, {concat: [lbp, hog]}]
  - pca: {components: 40}
  - minmax
  - dbn:
      hidden: {int: [10, 100]}
      learning_rate: {log: [1e-3, 1e-1]}
optimizer: {compare: [woa, ga, tpe, hyperopt, random]}
budget: 60
