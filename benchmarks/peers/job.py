"""How a peer is handed its work, and hands back its runs."""

import pickle
import sys
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from pkgutil import resolve_name


@cache
def given():
    return pickle.loads(Path(sys.argv[1]).read_bytes())


@cache
def folds_of(fold):
    """The whole training part with its test part, then the inner folds."""
    job = given()
    return [resolve_name(job["fold"])(job["features"], job["labels"], *part) for part in job["folds"][fold]]


def on_two_cores(work, items):
    """Forked, so that the libraries load once."""
    if "fold" in given():
        resolve_name(given()["fold"])
    with get_context("fork").Pool(2) as pool:
        return [row for rows in pool.starmap(work, items, chunksize=1) for row in rows]


def halves_of_folds():
    """Ten even shares of the runs of five folds."""
    runs = given()["runs"]
    shares = (
        (fold, [run for run in runs if run[2] == fold][half::2])
        for fold in given()["folds"]
        for half in (0, 1)
    )
    return [share for share in shares if share[1]]


def row(run, validation, test, trials=()):
    """`trials` holds each trial's score in order, and 0 for one that was stopped."""
    names = "arm", "seed", "fold", "validation_score", "test_score", "trials"
    return dict(zip(names, (*run, validation, test, list(trials)), strict=True))


def answer(rows):
    Path(sys.argv[2]).write_bytes(pickle.dumps(rows))
