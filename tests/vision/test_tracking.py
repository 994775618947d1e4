from itertools import count, islice

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from emostudy.vision.arrays import resample
from emostudy.vision.face import face
from emostudy.vision.hog import hog
from emostudy.vision.notes import collecting
from emostudy.vision.tracking import track_faces
from emostudy.vision.video import read_frames


def scene(*placed, wall=150):
    """A frame with each (portrait, left edge); later ones stand in front."""
    frame = np.full((144, 400, 3), wall, np.uint8)
    for portrait, left in placed:
        frame[8:136, left : left + 96] = portrait[:, 16:112]
    return frame


def tracks_of(frames):
    return [[found.track for found in faces] for _, _, faces in track_faces(enumerate(frames))]


@pytest.mark.parametrize("rate", [None, 5])
def test_three_people_give_three_tracks_that_never_swap(real_data, rate):
    results = list(track_faces(read_frames(real_data / "video" / "three-people.gif", rate)))
    assert len(results) == (17 if rate else 41)
    for _, _, faces in results:
        assert [found.track for found in faces] == [0, 1, 2]
        for found, (left, right) in zip(faces, [(65, 125), (210, 245), (310, 390)], strict=True):
            assert left < found.box.centre[0] < right
            assert 85 < found.box.centre[1] < 145


def test_a_model_trained_on_portraits_labels_a_collage_of_twenty_strangers(london, london_crops):
    images, labels, subjects = london
    strangers = np.unique(subjects)[:20]
    known = ~np.isin(subjects, strangers)
    model = make_pipeline(StandardScaler(), SVC(kernel="linear"))
    model.fit(np.array([hog(crop) for crop in london_crops])[known], labels[known])
    shown = np.reshape([np.flatnonzero(subjects == one)[n % 2] for n, one in enumerate(strangers)], (4, 5))
    collage = np.vstack([np.hstack([images[index] for index in row]) for row in shown])
    ((_, _, faces),) = track_faces([(0, collage)])
    found = [shown[each.box.y // 384, each.box.x // 384] for each in faces]
    assert sorted(found) == sorted(shown.ravel())
    assert model.score([hog(each.image) for each in faces], labels[found]) >= 0.8


def test_a_face_step_leaves_tracked_crops_alone(portraits):
    ((_, _, (found,)),) = track_faces([(0, portraits[0])])
    with collecting() as notes:
        np.testing.assert_array_equal(face(found.image), found.image)
    assert notes == []


def test_a_photo_that_is_a_tight_crop_has_a_face(portraits):
    ((_, _, (found,)),) = track_faces([(0, face(portraits[4], 48))])
    assert found.box.w > 36


def test_a_moving_face_keeps_its_track_and_a_newcomer_gets_the_next(portraits):
    frames = [scene((portraits[0], 200 + 6 * n), *[(portraits[7], 10)] * (n >= 5)) for n in range(14)]
    results = list(track_faces(enumerate(frames)))
    assert [[found.track for found in faces] for _, _, faces in results] == [[0]] * 10 + [[0, 1]] * 4
    assert results[-1][2][0].box.x - results[0][2][0].box.x == pytest.approx(78, abs=4)


def test_a_hidden_face_is_not_reported_and_returns_to_its_track(portraits):
    there = scene((portraits[0], 150))
    assert tracks_of([there, there, scene(), scene(), there]) == [[0], [0], [], [], [0]]


def test_a_face_that_stays_away_or_follows_a_cut_starts_a_new_track(portraits):
    there = scene((portraits[0], 150))
    assert tracks_of([there, *[scene()] * 59, *[there] * 10])[-1] == [1]
    assert tracks_of([there, scene((portraits[7], 150), wall=30)]) == [[0], [1]]


def test_people_who_cross_never_take_each_other_s_track(portraits):
    lefts = [(20 + 8 * n, 280 - 8 * n) for n in range(34)]
    frames = [scene((portraits[0], behind), (portraits[14], in_front)) for behind, in_front in lefts]
    owners = {}
    for number, _, faces in track_faces(enumerate(frames)):
        for found in faces:
            gaps = np.abs(np.array(lefts[number]) + 48 - found.box.centre[0])
            if np.ptp(gaps) > 20:
                owners.setdefault(found.track, set()).add(gaps.argmin())
    assert len(faces) == 2
    assert all(len(people) == 1 for people in owners.values())


def test_frames_are_streamed_and_empty_ones_come_through():
    numbers = count()
    endless = ((number, resample(scene(), 64, 48)) for number in numbers)
    assert [(number, faces) for number, _, faces in islice(track_faces(endless), 3)] == [
        (n, []) for n in range(3)
    ]
    assert next(numbers) == 3
