"""The slice of the training data that early stopping watches."""

import numpy as np


def held_out_rows(
    labels: np.ndarray, groups: np.ndarray | None, share: float, random: np.random.Generator
) -> np.ndarray:
    """A mask of whole groups, drawn until they hold `share` of the rows.

    Every class keeps at least half of its rows for training, so the slice may be smaller, or empty.
    """
    group_of_row = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
    counts = np.zeros((group_of_row.max() + 1, labels.max() + 1), dtype=int)
    np.add.at(counts, (group_of_row, labels), 1)
    spare = counts.sum(axis=0) // 2
    missing = round(share * len(labels))
    taken = np.zeros(len(counts), dtype=bool)
    for group in random.permutation(len(counts)):
        if missing <= 0:
            break
        if (counts[group] <= spare).all():
            taken[group] = True
            spare -= counts[group]
            missing -= counts[group].sum()
    return taken[group_of_row]
