"""Solves support vector machines by sequential minimal optimisation, for many rows on small working sets.

A coefficient is a multiplier times its label. A residual is a label less its margin without the intercept.
"""
