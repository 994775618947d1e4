# A strong default for posed faces, with no pretrained model. The classifier is chosen inside each run.
# Where each person has several expressions, subtracting their mean feature helps a good deal:
#   --set pipeline.compare.strong.3=subject_center
name: strong_baseline
data: demo
pipeline:
  compare:
    hog_svm: [face, hog, standardize, {svm: {kernel: linear}}]
    strong:
      - align
      - mirror
      - concat: [hog, gabor]
      - none
      - standardize
      - pca: {components: 150}
      - choice:
          - sklearn.discriminant_analysis.LinearDiscriminantAnalysis:
              solver: lsqr
              shrinkage: {log: [0.01, 0.9]}
          - svm: {c: {log: [1, 100]}}
optimizer: random
budget: 16
baseline: hog_svm
