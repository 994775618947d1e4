"""The wavelet study as a loop over PyWavelets and scikit-learn, with joblib on two processes."""

import pickle
import sys
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import pywt
from joblib import Parallel, delayed
from sklearn.neighbors import KNeighborsClassifier


def energies(image, level):
    def of(approximation, details):
        return [
            np.abs(band).mean() for band in (approximation, *(band for bands in details for band in bands))
        ]

    image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)
    approximation, *details = pywt.wavedec2(image, "haar", "periodization", level)
    undecimated = pywt.swt2(image, "haar", level, trim_approx=True)
    return of(approximation, details), of(undecimated[0], undecimated[1:])


def one_level(job, level):
    dwt, uwt = map(np.array, zip(*(energies(image, level) for image in job["features"][0]), strict=True))
    sets, labels, rows = {"dwt": dwt, "uwt": uwt, "fused": np.hstack([dwt, uwt])}, job["labels"], []
    distances = ("euclidean", "cityblock", "cosine", "correlation")
    for (protocol, parts), (name, x), distance in product(job["protocols"].items(), sets.items(), distances):
        for fold, (train, test) in enumerate(parts):
            model = KNeighborsClassifier(1, metric=distance).fit(x[train], labels[train])
            arm = f"{protocol}/{name}/level={level}/{distance}"
            rows.append(
                {"arm": arm, "seed": 0, "fold": fold, "test_score": model.score(x[test], labels[test])}
            )
    return rows


if __name__ == "__main__":
    job = pickle.loads(Path(sys.argv[1]).read_bytes())
    levels = Parallel(2)(delayed(one_level)(job, level) for level in range(8, 0, -1))
    Path(sys.argv[2]).write_bytes(
        pickle.dumps({"runs": [row for rows in levels for row in rows], "work": 0.0})
    )
