"""mealpy's side of optimizers_vs_mealpy.py. Runs in mealpy's environment; jobs and results are JSON."""

import json
import sys
import time

import numpy as np
from mealpy import ABC, FFA, GA, GWO, PSO, WOA, FloatVar

from emostudy.search import functions


class BudgetSpent(Exception):
    """mealpy checks its limits once a generation, so the objective has to stop it."""


def build(name, population, budget, size):
    generations = budget // population - 1
    return {
        "woa": lambda: WOA.OriginalWOA(generations, population),
        "ga": lambda: GA.BaseGA(generations, population, pc=0.9, pm=1 / size),
        "pso": lambda: PSO.LDW_PSO(generations, population, c1=2.0, c2=2.0),
        "abc": lambda: ABC.OriginalABC(generations + 1, population // 2),
        "firefly": lambda: FFA.OriginalFFA(generations, population),
        "gwo": lambda: GWO.OriginalGWO(generations, population),
    }[name]()


def run(optimizer, function, population, budget, size, seed):
    """The best loss and the CPU seconds per evaluation. With no function the objective costs nothing."""
    losses = []

    def objective(x):
        if len(losses) == budget:
            raise BudgetSpent
        losses.append(getattr(functions, function)({"x": x, "shifted": True}, 0) if function else x[0])
        return losses[-1]

    bounds = FloatVar(lb=-np.ones(size), ub=np.ones(size))
    problem = {"obj_func": objective, "bounds": bounds, "minmax": "min", "log_to": None}
    model = build(optimizer, population, budget, size)
    started = time.process_time()
    try:
        model.solve(problem, seed=seed)
    except BudgetSpent:
        assert len(losses) == budget
    return min(losses), (time.process_time() - started) / len(losses)


if __name__ == "__main__":
    json.dump([run(**job) for job in json.load(sys.stdin)], sys.stdout)
