"""How much worse each optimizer does once a function's optimum leaves the centre of the box."""

import math
import sys

import numpy as np

from emostudy.report.analysis import Analysis
from emostudy.report.document import ROWS_IN_OPENING, Cell, Finding, Row, Table
from emostudy.report.inference import median
from emostudy.report.layout import grouped, labels
from emostudy.report.words import listed, named, number

PLACEMENTS = ("centred", "shifted")
NOTABLE_RATIO = 10


def ratio(centred: float, shifted: float) -> float:
    """A ratio needs values that are distances from an optimum of zero."""
    if not (centred >= 0 and shifted >= 0):
        return math.nan
    return min(shifted / centred, sys.float_info.max) if centred else math.inf if shifted else 1.0


def _cell(value: float, form: str = "ratio") -> Cell:
    shade = min(math.log10(value) / 6, 1) if value > 1 else 0
    return Cell(value, number(value, form), shade)


def _pairs(analysis: Analysis) -> list[Row]:
    """A row for each optimizer and function that has both placements."""
    layout, arms = analysis.layout, analysis.manifest.arms
    placed = [axis for axis in layout.group_axes if set(PLACEMENTS) <= {arm.axes.get(axis) for arm in arms}]
    function_axes = [axis for axis in layout.group_axes if axis not in placed[:1]]
    rows: dict[tuple[str, str], Row] = {}
    for result in analysis.results if placed else []:
        arm = result.arm
        if result.rank and not arm.data and (placement := arm.axes.get(placed[0])) in PLACEMENTS:
            optimizer, function = (
                labels(arm, layout.arm_axes) or str(arm.optimizer),
                labels(arm, function_axes),
            )
            row = rows.setdefault((optimizer, function), {"optimizer": optimizer, "function": function})
            row |= {placement: result.score, f"{placement}_rank": result.rank}
    return [
        row | {"ratio": ratio(row["centred"], row["shifted"])}
        for row in rows.values()
        if all(placement in row for placement in PLACEMENTS)
    ]


def table(analysis: Analysis) -> Table:
    pairs, rows = _pairs(analysis), []
    for name, own in grouped(pairs, lambda pair: pair["optimizer"]).items():
        known = [pair["ratio"] for pair in own if not math.isnan(pair["ratio"])]
        typical = float(median(np.array(known))) if known else math.nan
        row: Row = {"optimizer": name, "median": _cell(typical)}
        for pair in own:
            pair["median_ratio"], row[f"of {pair['function']}"] = typical, _cell(pair["ratio"])
        for placement in PLACEMENTS:
            rank = float(np.mean([pair[f"{placement}_rank"] for pair in own]))
            row[placement] = Cell(rank, f"{rank:.1f}")
        rows.append(row)
    functions = {f"of {pair['function']}": pair["function"] for pair in pairs if pair["function"]}
    columns = {"optimizer": "Optimizer", "median": "Median ratio" if functions else "Ratio"} | functions
    return Table(
        "centre_bias",
        "Shifted/centred ratio of the median best value",
        sorted(rows, key=lambda row: -np.nan_to_num(row["median"].value)),
        columns | {placement: f"Mean rank, {placement}" for placement in PLACEMENTS},
        ["optimizer", "function", *PLACEMENTS, "ratio", "median_ratio"],
        "Near 1, an optimizer does not care where the optimum lies. Far above 1, it owes its results on "
        "centred functions to a pull towards the centre. Ratios assume a minimum of 0, and are not tested.",
        pairs,
        shortens=False,
    )


def findings(analysis: Analysis) -> list[Finding]:
    whole = table(analysis)
    if not any(row["median"].value >= 0 for row in whole.rows):
        return []
    biased = [named(row["optimizer"]) for row in whole.rows if row["median"].value > NOTABLE_RATIO]
    sentence = (
        f"Shifting the optimum makes the result over {NOTABLE_RATIO} times worse for "
        f"{listed(biased, 6) or 'no optimizer'}."
    )
    rows: list[Row] = [
        {"optimizer": named(row["optimizer"]), "median": _cell(row["median"].value, "value")}
        for row in whole.rows[:ROWS_IN_OPENING]
    ]
    columns = {"optimizer": "Optimizer", "median": "Shifted / centred, median over functions"}
    return [Finding("Which optimizers are drawn to the centre?", [sentence], rows, columns)]
