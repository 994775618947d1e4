# The Deep-Rooted paper's network against its peers, with ablations of centre loss and the homomorphic filter.
# Sized for 2 cores. The paper's size and training:
#   --set 'pipeline.mfedrl={size: 200, widths: [32, 64, 128], dense: 256, dropout: 0.5, rotation: 45,
#          optimizer: sgd, schedule: plateau, epochs: 1400, batch_size: 256, holdout: 0.1}'
name: mfedrl
data: demo
split: {folds: 5}
pipeline:
  - face: {size: 200}
  - compare:
      mfedrl:
        - homomorphic
        - mfedrl: &small
            size: 32
            widths: [16, 32]
            dense: 128
            dropout: 0.1
            rotation: 10
            optimizer: muon
            schedule: one_cycle
            epochs: 40
            batch_size: 32
            holdout: 0
      no_center_loss: [homomorphic, {mfedrl: {<<: *small, center_loss: 0}}]
      no_homomorphic: {mfedrl: *small}
      cnn:
        - homomorphic
        - cnn: {size: 32, widths: [16, 16, 32], dense: 128, epochs: 20, batch_size: 32, learning_rate: 0.005, holdout: 0}
      dnn: [&pixels [homomorphic, resize, pixels, standardize], {mlp: {hidden: [256, 128, 64]}}]
      ann: [*pixels, mlp]
      knn: [*pixels, knn]
      svm: [*pixels, {svm: {c: {log: [0.1, 1000]}, gamma: {log: [1e-5, 1e-2]}}}]
optimizer: random
budget: 30
baseline: mfedrl
