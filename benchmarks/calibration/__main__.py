"""Usage: python -m benchmarks.calibration simulated | people LONDON | twins DIR

`twins` takes the folder of a finished study of optimizers, with 10 seeds or more. `simulated` and `twins`
exit with 1 if an error rate is significantly above 5%.
"""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks.calibration import drawn_people, twins
from emostudy.data.spec import DataSpec
from tests.report.simulation import DESIGNS, error_rates, has_winner

STUDIES = 1000


def count_errors(designs: Iterable[tuple[str, Callable, float | None]]) -> int:
    worst = 0.0
    for name, design, margin in designs:
        if margin:
            winners, equivalences = error_rates(design, margin, STUDIES)
            print(f"{name}: {winners:.1%} false winners, {equivalences:.1%} false equivalences", flush=True)
        else:
            rng = np.random.default_rng(7)
            winners, equivalences = np.mean([has_winner(design(rng, 0)) for _ in range(STUDIES)]), 0
            print(f"{name}: {winners:.1%} false winners", flush=True)
        worst = max(worst, winners, equivalences)
    return int(worst > stats.binom.ppf(0.99, STUDIES, 0.05) / STUDIES)


def people(london: str) -> None:
    pools = {
        "London": (DataSpec(path=london), (10, 24, 50)),
        "demo": (DataSpec(path="demo", people=150), (10, 24)),
    }
    for name, (spec, sizes) in pools.items():
        pool = drawn_people.Pool.of(spec)
        for size in sizes:
            for line in drawn_people.compare_intervals(pool.studies(size, STUDIES)):
                print(f"{name}, {size} people, {line}", flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["simulated"]:
            sys.exit(count_errors((name, *design) for name, design in DESIGNS.items()))
        case ["twins", folder]:
            sys.exit(count_errors(twins.designs(Path(folder))))
        case ["people", london]:
            people(london)
        case _:
            sys.exit(__doc__)
