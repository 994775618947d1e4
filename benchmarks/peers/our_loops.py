"""The expert's folds around emostudy's own compiled classifiers: a peer with every trick that we have."""

import numpy as np

from benchmarks.peers import classical
from benchmarks.peers.scaling import each_through_pca, in_unit_range, standardized
from emostudy.models.dbn import Dbn
from emostudy.models.generation import Member, SharedFold
from emostudy.models.knn import Knn
from emostudy.models.svm import Svm


class _Fold:
    def __init__(self, features, labels, train, held_out):
        tables = self.tables(features, train, held_out)
        self.folds = [SharedFold(rows[: len(train)], labels[train], rows[len(train) :]) for rows in tables]
        self.truth, self.known = labels[held_out], {}

    def tables(self, features, train, held_out):
        return [standardized(features[0], train, held_out)]

    def accuracies(self, points):
        members = list(map(self.member, points))
        return (np.argmax(members[0].model.score_population(members), 2) == self.truth).mean(1)


class SvmFold(_Fold):
    width = 2

    def member(self, point):
        return Member(Svm(0.1 * 1e4 ** point[0], 1e-6 * 1e4 ** point[1]), self.folds[0])


class KnnFold(_Fold):
    width, model = 512, Knn()
    accuracies, _of_masks = classical.KnnFold.accuracies, _Fold.accuracies

    def member(self, mask):
        return Member(self.model, self.folds[0], mask=mask)


class SmallDbnFold(_Fold):
    width, tables = 3, staticmethod(each_through_pca)

    def member(self, point):
        model = Dbn(round(10 + 90 * point[1]), learning_rate=1e-3 * 100 ** point[2], random_state=None)
        return Member(model, self.folds[min(int(3 * point[0]), 2)])


class AdaptiveDbnFold(_Fold):
    width = 513

    def tables(self, features, train, held_out):
        return [in_unit_range(features[0], train, held_out)]

    def member(self, point):
        return Member(Dbn(round(10 + 190 * point[0]), random_state=None), self.folds[0], weights=point[1:])
