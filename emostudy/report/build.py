"""Builds the report of a study from its folder."""

import html
import math
from pathlib import Path

from emostudy.files import replacing
from emostudy.report.analysis import Analysis, analyse
from emostudy.report.answer import answer, verdict
from emostudy.report.cautions import cautions
from emostudy.report.summary import SUMMARY_FILE, ArmSummary, Summary


def _known(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _arms(analysis: Analysis) -> list[ArmSummary]:
    return [
        ArmSummary(
            name=result.arm.name,
            group=standing.group.title,
            rank=result.rank,
            leaky=standing.group.leaky,
            metric=result.arm.metric,
            score=_known(result.score),
            low=_known(result.low),
            high=_known(result.high),
            validation=_known(result.validation),
            verdict=verdict(standing, result),
            runs_done=len(result.done),
            runs_planned=result.planned,
            metrics={name: value for name, value in result.metrics.items() if math.isfinite(value)},
        )
        for standing in analysis.standings
        for result in standing.results
    ]


def build_report(folder: Path) -> Summary:
    analysis = analyse(folder)
    summary = Summary(answer(analysis), cautions(analysis), _arms(analysis))
    text = "\n\n".join(summary.answer + summary.warnings)
    files = {
        "report.md": text,
        "report.html": f"<pre>{html.escape(text)}</pre>",
        SUMMARY_FILE: summary.to_json(),
    }
    for name, content in files.items():
        with replacing(folder / name) as scratch:
            scratch.write_text(content, encoding="utf-8")
    return summary
