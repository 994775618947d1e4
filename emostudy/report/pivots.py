"""Scores laid out along the study's axes, and the shifted/centred ratio of optimizers."""

import math

import numpy as np

from emostudy.report.analysis import Analysis
from emostudy.report.document import Cell, Row, Table, numbered
from emostudy.report.layout import grouped, labels
from emostudy.report.results import Result
from emostudy.report.score_tables import score_heading
from emostudy.report.words import MISSING, number

MOST_COLUMNS = 12
PLACEMENTS = ("centred", "shifted")


def _cells(analysis: Analysis) -> dict[Result, Cell]:
    cells = {}
    for standing in analysis.standings:
        costs = sorted({result.cost for result in standing.ranked}, reverse=True)
        for result in standing.results:
            text = number(result.score, result.arm.metric)
            if text != MISSING and not result.rank:
                text += " †" if standing.group.leaky else " ?"
            shade = costs.index(result.cost) / len(costs) if result.rank else 0
            cells[result] = Cell(result.score, text, shade, result.rank == 1 and len(standing.ranked) > 1)
    return cells


def _distinct(names: list[str], taken: list[str]) -> list[str]:
    """Keys for users' labels that clash with no other column."""
    return [f"{name} " if name in taken else name for name in names]


def pivots(analysis: Analysis) -> list[Table]:
    """A table per group if two axes vary within groups; otherwise one, with a row per group."""
    layout, arms = analysis.layout, analysis.manifest.arms
    if len(layout.group_axes + layout.arm_axes) < 2:
        return []
    table_axes = layout.group_axes if len(layout.arm_axes) > 1 else []
    axes = [axis for axis in layout.group_axes + layout.arm_axes if axis not in table_axes]
    levels = {axis: list(dict.fromkeys(arm.axes.get(axis, MISSING) for arm in arms)) for axis in axes}
    narrow = [axis for axis in axes if len(levels[axis]) <= MOST_COLUMNS]
    across = narrow[-1] if narrow else min(axes, key=lambda axis: len(levels[axis]))
    down = [axis for axis in axes if axis != across]

    cells, results = _cells(analysis), {result.arm.name: result for result in analysis.results}
    groups = {arm.name: group for group in layout.groups for arm in group.arms}
    reserved = ["group", "metric", "leaky"]
    headings = dict(zip(_distinct(down, reserved), down, strict=True))
    keys = dict(zip(levels[across], _distinct(levels[across], [*reserved, *headings]), strict=True))
    tables: list[Table] = []
    in_order = sorted(arms, key=lambda arm: bool(table_axes) and groups[arm.name].leaky)
    for title, members in grouped(in_order, lambda arm: labels(arm, table_axes)).items():
        rows: list[Row] = []
        for path, line in grouped(members, lambda arm: tuple(arm.axes.get(a, MISSING) for a in down)).items():
            scores = {keys[arm.axes.get(across, MISSING)]: cells[results[arm.name]] for arm in line}
            leaky = [keys[arm.axes.get(across, MISSING)] for arm in line if groups[arm.name].leaky]
            rows.append(dict(zip(headings, path, strict=True)) | scores | {"leaky": "; ".join(leaky)})
        used = {key: label for label, key in keys.items() if any(key in row for row in rows)}
        marks = {cells[results[arm.name]].text[-1] for arm in members}
        note = f"Columns: {across}."
        if any(results[arm.name].rank for arm in members):
            note += " Among arms that are ranked together, darker is better and the leader is bold."
        note += " † Leaky: inflated, and not ranked." * ("†" in marks) + " ? Incomplete." * ("?" in marks)
        note += f" {MISSING} as a label: the arm has no such axis." * any(
            axis not in arm.axes for arm in members for axis in axes
        )
        name = f"{score_heading(analysis)} by {' and '.join(axes) if len(axes) == 2 else ', '.join(axes)}"
        name += f": {title}" * bool(title) + " (leaky)" * all(groups[arm.name].leaky for arm in members)
        columns = headings | used
        tables.append(
            Table(
                numbered("pivot", len(tables)), name, rows, columns, [*columns, "leaky"], note, shortens=False
            )
        )
    return tables


def _ratio(centred: float, shifted: float) -> float:
    """A ratio needs values that are distances from an optimum of zero."""
    if not (centred >= 0 and shifted >= 0):
        return math.nan
    return shifted / centred if centred else math.inf if shifted else 1.0


def _ratio_cell(ratio: float) -> Cell:
    shade = min(math.log10(ratio) / 6, 1) if ratio > 1 else 0
    return Cell(ratio, number(float(f"{ratio:.3g}"), "value"), shade)


def centre_bias(analysis: Analysis) -> list[Table]:
    """How much worse each optimizer does once a function's optimum leaves the centre of the box."""
    layout, arms = analysis.layout, analysis.manifest.arms
    placed = [axis for axis in layout.group_axes if set(PLACEMENTS) <= {arm.axes.get(axis) for arm in arms}]
    if not placed:
        return []
    function_axes = [axis for axis in layout.group_axes if axis != placed[0]]
    scores = {
        (labels(each.arm, layout.arm_axes) or each.arm.optimizer or "", labels(each.arm, function_axes))
        + (each.arm.axes.get(placed[0]),): each.score
        for each in analysis.results
        if each.rank and not each.arm.data
    }
    pairs: list[Row] = [
        {"optimizer": name, "function": function, "centred": centred, "shifted": shifted}
        | {"ratio": _ratio(centred, shifted)}
        for (name, function, placement), centred in scores.items()
        if placement == "centred" and (shifted := scores.get((name, function, "shifted"))) is not None
    ]
    if not pairs:
        return []
    functions = {f"of {pair['function']}": pair["function"] for pair in pairs if pair["function"]}
    rows = []
    for name, own in grouped(pairs, lambda pair: pair["optimizer"]).items():
        known = [pair["ratio"] for pair in own if not math.isnan(pair["ratio"])]
        typical = float(np.median(known)) if known else math.nan
        for pair in own:
            pair["median_ratio"] = typical
        by_function = {f"of {pair['function']}": _ratio_cell(pair["ratio"]) for pair in own}
        rows.append({"optimizer": name, "median": _ratio_cell(typical)} | by_function)
    rows.sort(key=lambda row: -np.nan_to_num(row["median"].value))
    table = Table(
        "centre_bias",
        "Shifted/centred ratio of the median best value",
        rows,
        {"optimizer": "Optimizer", "median": "Median ratio" if functions else "Ratio"} | functions,
        ["optimizer", "function", "centred", "shifted", "ratio", "median_ratio"],
        "Near 1, an optimizer does not care where the optimum lies. Far above 1, it owes its results on "
        "centred functions to a pull towards the centre. Ratios assume a minimum of 0, and are not tested.",
        pairs,
        shortens=False,
    )
    return [table]
