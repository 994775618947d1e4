#!/usr/bin/env bash
# Runs the reference studies, or those named, and copies their aggregates here. From the repository's root:
#   reports/reference/rebuild.sh JAFFE FER2013 LONDON WORK_FOLDER [NAME...]
# The studies' own folders hold per-sample rows, so keep WORK_FOLDER outside the repository.
set -euo pipefail
jaffe=$1 fer2013=$2 london=$3 work=$4
shift 4
names=$*

wanted() { [[ -z $names || " $names " == *" $1 "* ]]; }

run() {
  local name=$1 study=$2
  shift 2
  emostudy run "studies/$study.yaml" --out "$work/$name" --tracking-uri "sqlite:///$work/mlflow.db" "$@"
}

reference() {
  wanted "$1" || return 0
  run "$@"
  rm -rf "reports/reference/$1"
  mkdir "reports/reference/$1"
  cp -r "$work/$1"/{report.md,tables,figures} "reports/reference/$1"
}

centred='{compare: {alone: none, centred: subject_center}}'
strong=(--set split.folds=10 --set "pipeline.compare.strong.3=$centred")
pretrained=(--set split.folds=10 --set "pipeline.compare.pretrained.3=$centred")
resnet="{embedding: {model: $work/fer2013-resnet, layer: {choice: [7, 11, 15]}, grid: {choice: [1, 3]}}}"
with_resnet=(--set "pipeline.compare.pretrained.2.concat.1={concat: [dense_sift, $resnet]}" --set budget=48)
by_image='split={compare: {test_70: {by: sample, test_size: 70}, test_43: {by: sample, test_size: 43}}}'

if wanted pretrained_resnet_jaffe && [[ ! -e $work/fer2013-resnet ]]; then
  # An export trains on every image, whatever its study trained on, so that study can be short.
  run resnet resnet --data "$fer2013" --set split.train_size=500
  emostudy export "$work/resnet" --to "$work/fer2013-resnet"
fi
if wanted group_video_london && [[ ! -e $work/london_clips ]]; then
  python benchmarks/london_clips.py "$london" "$work/london_clips"
fi

reference five_papers_jaffe five_papers --data "$jaffe"
reference five_papers_jaffe_by_image five_papers --data "$jaffe" --set seeds=3 --set "$by_image"
reference five_papers_london five_papers --data "$london"
reference strong_baseline_jaffe strong_baseline --data "$jaffe" "${strong[@]}"
reference strong_baseline_london strong_baseline --data "$london" "${strong[@]}"
reference pretrained_baseline_jaffe pretrained_baseline --data "$jaffe" "${pretrained[@]}"
reference pretrained_baseline_london pretrained_baseline --data "$london" "${pretrained[@]}"
reference pretrained_resnet_jaffe pretrained_baseline --data "$jaffe" "${pretrained[@]}" "${with_resnet[@]}"
reference wavelet_fusion_jaffe wavelet_fusion --data "$jaffe"
reference sift_dbn_classifiers_jaffe sift_dbn_classifiers --data "$jaffe" --set seeds=1
reference sift_dbn_optimizers_jaffe sift_dbn_optimizers --data "$jaffe" --set seeds=1
reference mfedrl_jaffe mfedrl --data "$jaffe"
reference group_video_london group_video --data "$work/london_clips" --set 'data.subject=(group\d+)'
reference centre_bias centre_bias
reference emotion_cnn_fer2013 emotion_cnn --data "$fer2013" --set seeds=1
reference emotion_cnn_large_fer2013 emotion_cnn_large --data "$fer2013"
