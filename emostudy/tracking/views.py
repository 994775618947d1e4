"""Saved views of a study's runs, and the addresses of MLflow's pages."""

import json

# A run's tag, and its values.
KIND = "kind"
ARM, LEAKY_ARM, EARLIER_ARM, RUN, TRIAL = "arm", "leaky arm", "earlier arm", "run", "trial"
VIEWS = {ARM: "emostudy", LEAKY_ARM: "emostudy-leaky"}
AXES_IN_VIEW = 20
REPORT = "report.html"


def _view(name: str, search: str, columns: list[str], order: str, ascending: bool) -> dict[str, str]:
    """MLflow's own view hides the scores, and mixes single folds with arms as soon as it is sorted."""
    view = {"selectedColumns": columns, "orderByKey": order, "orderByAsc": ascending, "searchFilter": search}
    return {f"mlflow.sharedViewState.{name}": json.dumps(view)}


def _metrics(*names: str) -> list[str]:
    return [f"metrics.`{name}`" for name in names]


def view_tags(axes: list[str]) -> dict[str, str]:
    scores = _metrics("rank", "test_score", "test_low", "test_high", "validation_score")
    labels = [f"params.`{axis}`" for axis in axes[:AXES_IN_VIEW]]
    columns = ["attributes.`User`", *scores, *labels, "tags.`verdict`"]
    tags = {"mlflow.experimentKind": "custom_model_development"}
    for kind, name in VIEWS.items():
        tags |= _view(name, f"tags.{KIND} = '{kind}'", columns, "metrics.`position`", True)
    return tags


def children_view(parent: str, maximize: bool) -> dict[str, str]:
    """A link can carry a filter, but only a saved view has columns."""
    columns = [*_metrics("test_score", "validation_score", "trials"), "params.`seed`", "params.`fold`"]
    return _view(parent, f"tags.mlflow.parentRunId = '{parent}'", columns, columns[0], not maximize)


def runs_page(experiment: str) -> str:
    # Without its type, MLflow opens its pages for language models, which show no runs.
    return f"#/experiments/{experiment}/runs?workflowType=machine_learning"


def arms_page(experiment: str, kind: str = ARM) -> str:
    return f"{runs_page(experiment)}&viewStateShareKey={VIEWS[kind]}"


def children_page(experiment: str, parent: str) -> str:
    return f"{runs_page(experiment)}&viewStateShareKey={parent}"


def report_page(experiment: str, holder: str) -> str:
    return f"#/experiments/{experiment}/runs/{holder}/artifacts/{REPORT}"
