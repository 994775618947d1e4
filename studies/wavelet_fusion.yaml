# The Wavelet Fusion paper's tables: 8 levels × 3 feature sets × 4 distances, under three protocols.
name: wavelet_fusion
data: demo
split:
  compare:
    # Scores the training images too, as the paper appears to. Marked leaky and never ranked.
    all_images: {by: sample, test_size: 73, leak: [train_in_test]}
    held_out: {by: sample, test_size: 73}
    by_subject: {by: subject, folds: 5}
pipeline:
  - resize: {size: 256}
  - compare:
      dwt:
        dwt: &levels
          level: {compare: {1: 1, 2: 2, 3: 3, 4: 4, 5: 5, 6: 6, 7: 7, 8: 8}}
      uwt: {uwt: *levels}
      fused: {concat: [{dwt: *levels}, {uwt: *levels}]}
  - knn:
      k: 1
      distance: {compare: [euclidean, cityblock, cosine, correlation]}
baseline: fused/level=8/cosine     # the paper's best
