"""Fitted steps and classifiers, as scikit-learn estimators."""
