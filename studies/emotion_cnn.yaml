# The Emotion CNN paper's Table II and both its networks, on 7 and 5 classes.
# Needs the landmarks extra:  pip install ".[landmarks]"  and Debian's libdlib-data.
# Sized for 2 cores. The paper's size:
#   --set 'pipeline.cnn={size: 48, widths: [64, 64, 128], dense: 3072, epochs: 13, batch_size: 128}'
# and the same for pipeline.two_channel_cnn, with a larger budget.
name: emotion_cnn
data:
  path: demo
  people: 40
  classes: {compare: {seven: null, five: [angry, happy, sad, surprise, neutral]}}
split: {test_size: 0.25}     # FER2013 keeps its own split
pipeline:
  - face: {size: 48}
  - compare:
      pixels: {cnn: &small {size: 32, widths: [16, 16, 32], dense: 128, epochs: 5, batch_size: 64, learning_rate: 0.005, holdout: 0}}
      hog: {cnn: {<<: *small, features: [&hog {hog: {cell: 16, block: 1, bins: 8}}]}}
      landmarks: {cnn: {<<: *small, features: [landmarks]}}
      both: {cnn: {<<: *small, features: [*hog, landmarks]}}
      sliding_window: {cnn: {<<: *small, features: &sliding [{hog: {cell: 8, block: 1, bins: 8, window: 24}}, landmarks]}}
      hyperopt:
        cnn:
          <<: *small
          features: *sliding
          learning_rate: {log: [1e-5, 0.1]}
          decay: {float: [0.5, 0.99]}
          momentum: {float: [0.5, 0.99]}
          dropout: {float: [0.01, 0.3]}
      two_channel: {two_channel_cnn: *small}
optimizer: hyperopt          # at this budget all its trials are still random ones
budget: 4
baseline: pixels
