"""Each workload as the peers see it: a unit box, and the accuracy of a point on one part."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

WIDTHS = {"empty": 1, "woa_vs_ga": 3, "adaptive_dbn": 513, "knn_selection": 512, "svm": 2, "cnn": 2}


def prepare(workload, features, labels, part):
    """The steps that no trial changes are fitted once per part."""
    train, held_out = part
    variants = []
    for x in [*features, np.hstack(features)] if workload == "woa_vs_ga" else features:
        if workload == "cnn":
            variants.append((x[train], x[held_out]))
            continue
        steps = {"woa_vs_ga": make_pipeline(PCA(40), MinMaxScaler()), "adaptive_dbn": MinMaxScaler()}
        fitted = steps.get(workload, StandardScaler()).fit(x[train])
        variants.append((fitted.transform(x[train]), fitted.transform(x[held_out])))
    return variants, labels[train], labels[held_out]


def accuracy(workload, point, prepared):
    variants, labels, truth = prepared
    train, held_out = variants[min(int(point[0] * len(variants)), len(variants) - 1)]
    if workload == "svm":
        model = SVC(C=0.1 * 1e4 ** point[0], gamma=1e-6 * 1e4 ** point[1])
        predicted = model.fit(train, labels).predict(held_out)
    elif workload == "knn_selection":
        if not (mask := point > 0.5).any():
            return 0.0
        predicted = KNeighborsClassifier(5).fit(train[:, mask], labels).predict(held_out[:, mask])
    else:
        from benchmarks.peers import models

        if workload == "cnn":
            predicted = models.cnn(train, labels, held_out, 1e-5 * 1e4 ** point[0], 0.6 * point[1])
        elif workload == "woa_vs_ga":
            predicted = models.dbn(train, labels, held_out, round(10 + 90 * point[1]), 1e-3 * 100 ** point[2])
        else:
            predicted = models.dbn(
                train * point[1:], labels, held_out * point[1:], round(10 + 190 * point[0])
            )
    return float(np.mean(predicted == truth))


def validation_score(workload, point, inner):
    score = np.mean([accuracy(workload, point, prepared) for prepared in inner]) if inner else 0.0
    return float(0.99 * score + 0.01 * np.mean(point <= 0.5) if workload == "knn_selection" else score)
