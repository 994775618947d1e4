"""The benchmarks' objectives. They import nothing, since every worker loads them."""


def bowl(params: dict, seed: int) -> float:
    return (params["x"] - 0.3) ** 2 + params["y"] ** 2


def two_bowls(params: dict, seed: int) -> tuple[float, float]:
    return bowl(params, seed), params["x"] ** 2


def above_the_diagonal(params: dict) -> bool:
    return params["y"] > params["x"]


def of_optuna(trial) -> float:
    return bowl({name: trial.suggest_float(name, -1, 1) for name in "xy"}, 0)


def empty(params: dict, seed: int) -> float:
    return 0.0


def busy(params: dict, seed: int) -> float:
    """About five seconds of one core."""
    return params["x"] + sum(sum(range(100_000)) for _ in range(params["steps"])) * 0
