from collections import Counter

import numpy as np
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from emostudy.data.demo import demo_faces
from emostudy.data.demo_video import demo_clips
from emostudy.vision.face import face
from emostudy.vision.hog import hog
from emostudy.vision.notes import collecting
from emostudy.vision.tracking import track_faces


def held_out_accuracy(crops, labels, groups):
    model = make_pipeline(StandardScaler(), SVC(kernel="linear"))
    features = np.array([hog(crop) for crop in crops])
    return cross_val_score(model, features, labels, groups=groups, cv=GroupKFold(5)).mean()


def test_the_demo_faces_are_balanced_found_and_neither_easy_nor_hopeless():
    names, images, labels, subjects = zip(*demo_faces(), strict=True)
    emotions = ["angry", "disgust", "fear", "happy", "neutral", "sad", "surprise"]
    assert Counter(labels) == dict.fromkeys(emotions, 42)
    assert len(set(subjects)) == 14
    assert len(set(names)) == len({image.tobytes() for image in images}) == 294
    with collecting() as notes:
        crops = [face(image) for image in images]
    assert notes == []
    assert 0.6 < held_out_accuracy(crops, labels, subjects) < 0.9


def test_the_seed_alone_decides_the_pictures():
    for draw in (
        lambda seed: next(demo_faces(seed=seed)).image,
        lambda seed: next(demo_clips(seed=seed)).frames,
    ):
        assert np.array_equal(draw(4), draw(4))
        assert not np.array_equal(draw(4), draw(5))


def test_each_demo_clip_has_three_moving_faces_that_show_its_label():
    clips = list(demo_clips())
    assert Counter(clip.label for clip in clips) == {"happy": 7, "sad": 7, "angry": 7, "fear": 7}
    samples = []
    for clip in clips:
        frames = [faces for _, _, faces in track_faces(enumerate(clip.frames))]
        assert [[found.track for found in faces] for faces in frames] == [[0, 1, 2]] * 6
        assert len({faces[0].box for faces in frames}) > 1
        samples += [(found.image, clip.label, clip.name) for found in frames[-1]]
    assert held_out_accuracy(*zip(*samples, strict=True)) > 0.7
