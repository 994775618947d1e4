"""A user's classifier, which needs a second module of theirs."""

from gated import pass_gate
from sklearn.neighbors import KNeighborsClassifier


class Neighbours(KNeighborsClassifier):
    def fit(self, features, labels):
        pass_gate(len(labels))
        return super().fit(features, labels)
