# The SIFT-DBN paper's classifiers, on all keypoints (sift) and on the least correlated ones (osift).
name: sift_dbn_classifiers
data: demo
split: {folds: 5}
validation: {folds: 3}
seeds: 2
pipeline:
  - face
  - compare: [sift, osift]
  - minmax
  - compare:
      adaptive_dbn: [weight, {dbn: {hidden: {int: [10, 200]}}}]
      dbn: dbn
      nn: mlp
      svm: {svm: {c: {log: [0.1, 1000]}, gamma: {log: [1e-4, 1]}}}
      naive_bayes: naive_bayes
optimizer: woa
budget: 60
