# The Emotion CNN paper's best network, as large as two cores train on FER2013 in about half an hour.
# Needs the landmarks extra and Debian's libdlib-data. On a GPU, the paper's own size is
#   --set pipeline.cnn.size=48 --set 'pipeline.cnn.widths=[64, 64, 128]' --set pipeline.cnn.dense=3072
name: emotion_cnn_large
data:
  path: demo
  classes: {compare: {seven: null, five: [angry, happy, sad, surprise, neutral]}}
split: {test_size: 0.25}     # FER2013 keeps its own split
seeds: 1                     # nothing is compared
pipeline:
  - face: {size: 48}
  - cnn:
      size: 40
      widths: [24, 32, 64]
      dense: 256
      features: [{hog: {cell: 8, block: 1, bins: 8, window: 24}}, landmarks]
      # The paper tunes these two, and leaves the rest open.
      decay: 0.955
      dropout: 0.3
      side_dropout: 0.8      # without it the side features learn the training set, and starve the convolutions
      epochs: 20
      weight_decay: 0.001
      mirror: true
      shift: 0.06
      test_views: mirror
      holdout: 0
