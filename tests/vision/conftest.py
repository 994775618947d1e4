import csv

import numpy as np
import pytest
from PIL import Image

from emostudy.data.demo import demo_faces
from emostudy.vision.arrays import to_grey
from emostudy.vision.face import face


@pytest.fixture(scope="session")
def portraits():
    """Seven demo portraits of each of three people."""
    return [sample.image for sample in demo_faces(people=3, shots=1)]


@pytest.fixture(scope="session")
def crop(portraits):
    return face(portraits[3])


@pytest.fixture(scope="session")
def grey_crop(crop):
    return to_grey(crop)


@pytest.fixture(scope="session")
def london(real_data):
    """Images, labels and subjects."""
    with (real_data / "london" / "labels.csv").open() as file:
        rows = list(csv.DictReader(file))
    images = [np.array(Image.open(real_data / "london" / row["path"])) for row in rows]
    return images, np.array([row["label"] for row in rows]), np.array([row["subject"] for row in rows])


@pytest.fixture(scope="session")
def london_crops(london):
    return [face(image) for image in london[0]]
