"""Matplotlib, used sparingly: margins are computed rather than fitted, so each file takes one pass."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import FigureCanvasPdf
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import MaxNLocator
from PIL import Image

from emostudy.report.document import Picture
from emostudy.report.words import number

WIDTH = 7.5  # inches, as are all lengths here
CHARACTER = 0.068
LONGEST_LABEL = 52
WIDE_FONTS = ["Noto Sans CJK JP", "Noto Sans CJK SC", "Hiragino Sans", "Yu Gothic", "Arial Unicode MS"]
WIDE_FONTS += ["Droid Sans Fallback", "WenQuanYi Zen Hei", "IPAGothic"]
SETTINGS: dict[Any, Any] = {
    "font.size": 8.5,
    "text.parse_math": False,
    # Publishers refuse the Type 3 fonts that are the default.
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e4e8eb",
    "legend.frameon": False,
}


@dataclass(frozen=True)
class Mark:
    """A line of a forest plot. Without a value it is a heading."""

    label: str
    value: float = np.nan
    low: float = np.nan
    high: float = np.nan
    colour: str = "black"
    filled: bool = True
    second: float = np.nan
    # It stays where a figure is shortened.
    matters: bool = False


@contextmanager
def style() -> Iterator[None]:
    """Our settings alone, whatever the user's are, and theirs back afterwards."""
    installed = {font.name for font in fontManager.ttflist}
    fonts = ["DejaVu Sans", *(name for name in WIDE_FONTS if name in installed)]
    defaults = {key: value for key, value in dict.items(matplotlib.rcParamsDefault) if key != "backend"}
    # A fallback font has no bold face, which Matplotlib would log for every figure.
    log = logging.getLogger("matplotlib.font_manager")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with matplotlib.rc_context(defaults | SETTINGS | {"font.family": fonts}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            yield
    finally:
        log.setLevel(level)


def short(label: str, most: int = LONGEST_LABEL) -> str:
    label = " ".join(label.split())
    return label if len(label) <= most else f"{label[: most // 2]}…{label[1 - most // 2 :]}"


def room_for(labels: list[str]) -> float:
    return (
        max(sum(1 if character < "\u1100" else 1.8 for character in label) for label in labels) * CHARACTER
        + 0.25
    )


def canvas(height: float, width: float = WIDTH) -> Figure:
    return Figure((width, height), dpi=160)


def panel(figure: Figure, left: float, bottom: float, width: float, height: float, ticks: int = 5) -> Axes:
    across, up = figure.get_size_inches()
    axes = figure.add_axes((left / across, bottom / up, width / across, height / up))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10]))
    # A label with a place of its own is spared measuring every tick.
    axes.xaxis.set_label_coords(0.5, -0.3 / height)
    axes.yaxis.set_label_coords(-0.55 / width, 0.5)
    return axes


def finish(figure: Figure, name: str, caption: str) -> Picture:
    png, pdf = io.BytesIO(), io.BytesIO()
    raster = FigureCanvasAgg(figure)
    raster.draw()
    # A palette makes the file a third of the size, and quicker to write.
    image = Image.fromarray(np.asarray(raster.buffer_rgba())).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(png, "png", dpi=(160, 160))
    FigureCanvasPdf(figure).print_figure(
        pdf, format="pdf", metadata={"CreationDate": None, "Creator": None, "Producer": None}
    )
    return Picture(name, caption, png.getvalue(), pdf.getvalue())


def unit_of(values: np.ndarray) -> float:
    """What to divide by, since Matplotlib overflows on an axis that reaches towards the largest float."""
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    return float(f"1e{int(np.log10(largest))}") if largest > 1e100 else 1.0


def forest(marks: list[Mark], quantity: str, zero: bool = False) -> Figure:
    if (unit := unit_of(np.array([(mark.value, mark.low, mark.high) for mark in marks]))) > 1:
        quantity += f", in units of {number(unit, 'value')}"
        marks = [replace(m, value=m.value / unit, low=m.low / unit, high=m.high / unit) for m in marks]
    labels = [short(mark.label) for mark in marks]
    left, height = room_for(labels) * 1.08, 0.21 * len(marks) + 0.1
    figure = canvas(height + 0.6)
    axes = panel(figure, left, 0.5, max(WIDTH - left - 0.3, 1), height)
    axes.set(ylim=(len(marks) - 0.3, -0.7), yticks=[], xlabel=quantity)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    if zero:
        axes.axvline(0, color="black", linewidth=0.8)
    beside = axes.get_yaxis_transform()
    for row, (mark, label) in enumerate(zip(marks, labels, strict=True)):
        weight = "bold" if np.isnan(mark.value) else "normal"
        axes.text(-0.015, row, label, transform=beside, ha="right", va="center_baseline", weight=weight)
    rows = [row for row, mark in enumerate(marks) if not np.isnan(mark.value)]
    marks = [marks[row] for row in rows]
    colours = [mark.colour for mark in marks]
    axes.hlines(rows, [mark.low for mark in marks], [mark.high for mark in marks], colours, linewidth=1.6)
    faces = [mark.colour if mark.filled else "white" for mark in marks]
    axes.scatter([mark.value for mark in marks], rows, 28, faces, edgecolors=colours, zorder=3)
    axes.scatter([mark.second for mark in marks], rows, 36, colours, marker="x", linewidths=1.2, zorder=3)
    return figure
