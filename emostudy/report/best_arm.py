"""The opening's answer to which arm does best, where all arms share one ranking."""

import math

from emostudy.report import phrases
from emostudy.report.analysis import Analysis, Standing
from emostudy.report.best_search import asks_the_same, quickest, seeds_used
from emostudy.report.document import ROWS_IN_OPENING, SENTENCES_IN_OPENING, Cell, Finding, Row
from emostudy.report.layout import grouped
from emostudy.report.phrases import names
from emostudy.report.results import ArmResult, widest_gap
from emostudy.report.spreads import CLUSTERS
from emostudy.report.verdicts import BETTER, EQUIVALENT, UNDECIDED, WORSE, Comparison, undecided
from emostudy.report.words import METRIC_NAMES, capital, count, listed, named, number, span

MANY_ARMS = 10


def _scored(result: ArmResult) -> str:
    metric = result.arm.metric
    name = METRIC_NAMES[metric] if result.arm.data else "median best value"
    interval = "" if math.isnan(result.low) else f" (95% interval {span(result.low, result.high, metric)})"
    return f"{name} {number(result.score, metric)}{interval}"


def _lead(standing: Standing) -> str:
    ranked = standing.ranked
    leaders = [result.label for result in ranked if result.rank == 1]
    if len(ranked) == 1:
        return f"{named(leaders[0])} has {_scored(ranked[0])}."
    text = f"{names(leaders, 3)} {'share the lead' if leaders[1:] else 'leads'}, with {_scored(ranked[0])}"
    if len(ranked) >= MANY_ARMS and standing.group.first.data:
        return f"{text}; as the best of {len(ranked)}, expect less on new data."
    return f"{text}."


def decided(pairs: list[Comparison], labels: dict[str, str], reference: str, is_baseline: bool) -> list[str]:
    """Each pair is seen from the arm that is not the reference."""
    kinds = grouped(pairs, lambda pair: (pair.outcome, pair.equivalent))
    clauses: list[str] = []
    for outcome, slight in [
        (BETTER, False),
        (BETTER, True),
        (WORSE, False),
        (WORSE, True),
        (EQUIVALENT, True),
    ]:
        if alike := kinds.get((outcome, slight)):
            arms = names((labels.get(pair.arm, pair.arm) for pair in alike), 4 if len(kinds) < 3 else 3)
            said = outcome if is_baseline else {BETTER: WORSE, WORSE: BETTER}.get(outcome, outcome)
            within = (
                f" ({'' if outcome == EQUIVALENT else 'but '}within {phrases.margin_of(alike)})"
                if slight
                else ""
            )
            link = "to" if outcome == EQUIVALENT else "than"
            if is_baseline:
                than = "" if clauses else f" {link} {named(reference)}"
                clauses.append(f"{arms} {'are' if alike[1:] else 'is'} {said}{than}{within}")
            else:
                clauses.append(f"{said} {link} {arms}{within}")
    if not clauses:
        return []
    return [f"{'; '.join(clauses)}." if is_baseline else f"{named(reference)} is {', and '.join(clauses)}."]


def remedy(standing: Standing, pairs: list[Comparison]) -> list[str]:
    """What this study could not have seen, and what would decide the easiest of these pairs."""
    arm, parts = standing.group.first, []
    evidence = standing.ranked[0].evidence
    if evidence and (sizes := [pair.detectable for pair in pairs if not math.isnan(pair.detectable)]):
        gaps = (
            "any gap stays"
            if min(sizes) >= widest_gap(arm.metric)
            else f"gaps under {number(min(sizes))} stay"
        )
        parts.append(f"with {phrases.needed({CLUSTERS: evidence.clusters.shape[1]}, arm)}, {gaps} undecided")
    if needs := [pair.needs for pair in pairs if pair.needs]:
        least = min(needs, key=lambda each: (len(each), CLUSTERS in each, sum(each.values())))
        which = "one of them, if its gap holds" if pairs[1:] else "it, if the gap holds"
        parts.append(f"about {phrases.needed(least, arm)} would decide {which}")
    if not arm.data and not arm.margin:
        parts.append("a margin in the study file lets close arms count as equivalent")
    return [capital("; ".join(parts)) + "."] if parts else []


def _differences(standing: Standing) -> list[str]:
    reference, baseline, labels = standing.reference, standing.group.baseline, standing.group.contenders
    others = [result.arm.name for result in standing.ranked if result.arm.name != reference]
    seen = [standing.between(name, reference) for name in others]
    tested = [pair for pair in seen if pair and pair.tested]
    if not tested:
        reasons = listed(pair.note if pair else "the baseline is incomplete" for pair in seen)
        return [f"The differences are not tested ({reasons}), so the order may be chance."] if seen else []
    lines = decided(tested, labels, labels[reference], bool(baseline))
    if unclear := undecided(tested):
        arms = names(labels[pair.arm] for pair in unclear)
        allowed = phrases.widest_allowed(unclear, standing.group.first.metric)
        lines.append(
            f"{arms} {'are' if unclear[1:] else 'is'} undecided against {named(labels[reference])}: "
            f"the 95% {'intervals rule' if unclear[1:] else 'interval rules'} out a gap over {allowed}."
        )
        lines += remedy(standing, unclear)
    if baseline and others[1:]:
        lines.append(phrases.ONLY_WITH_BASELINE)
    return lines


def _against_no_search(standing: Standing) -> list[str]:
    controls = {
        each.arm.method: each for each in standing.ranked if each.arm.optimizer and not each.arm.searches
    }
    winners = [
        each.label
        for each in standing.ranked
        if each.arm.searches
        and (control := controls.get(each.arm.method))
        and (pair := standing.between(each.arm.name, control.arm.name))
        and pair.verdict == BETTER
    ]
    # With a baseline, either it is the control or most of these pairs were not tested.
    return (
        [f"Searching beats no search with {names(winners)}."]
        if winners and not standing.group.baseline
        else []
    )


def _row(standing: Standing, result: ArmResult) -> Row:
    metric, pair = result.arm.metric, standing.between(result.arm.name, standing.reference)
    row: Row = {"arm": named(result.label), "score": result.score, "metric": metric}
    if not pair:
        role = "baseline" if standing.group.baseline else "leader"
        blank = Cell(None, "")
        return row | {
            "gap": blank,
            "interval": blank,
            "verdict": role if result.arm.name == standing.reference else "",
        }
    return row | {
        "gap": Cell(None, number(pair.difference, metric, True)),
        "interval": Cell(None, span(pair.low, pair.high, metric, True)),
        "verdict": phrases.finding(pair),
    }


def best_arm(question: str, analysis: Analysis, standing: Standing) -> Finding:
    best, ranked = standing.results[0], standing.ranked
    if standing.group.leaky:
        text = f"Not ranked, because test data leaks in: the best figure, {_scored(best)}, is inflated."
        return Finding(question, [text])
    if not ranked:
        return Finding(question, ["No arm has completed a seed, so there is no result to rank."])
    sentences = [_lead(standing), *_differences(standing)]
    if {pair.outcome for pair in standing.comparisons} == {UNDECIDED}:
        sentences.insert(0, "The study cannot tell: no pair is decided.")
    if asks_the_same(analysis):
        sentences += seeds_used(analysis) + quickest(analysis, analysis.contests[0])
    sentences = (sentences + _against_no_search(standing))[:SENTENCES_IN_OPENING]
    if len(ranked) == 1:
        return Finding(question, sentences)
    shown = sorted(ranked, key=lambda result: result.arm.name != standing.reference)[:ROWS_IN_OPENING]
    columns = {
        "arm": "Arm",
        "score": capital(METRIC_NAMES[best.arm.metric]),
        "gap": f"Against the {'baseline' if standing.group.baseline else 'leader'}",
        "interval": "95% interval",
        "verdict": "Verdict",
    }
    notes = [f"These are {len(shown)} of {len(ranked)} arms."] if ranked[len(shown) :] else []
    if (tested := sum(pair.tested for pair in standing.comparisons)) > 1:
        notes.append(f"Verdicts allow for testing {count(tested, 'pair')}; intervals do not.")
    rows = [_row(standing, result) for result in ranked if result in shown]
    return Finding(question, sentences, rows, columns, " ".join(notes), repeats_ranking=True)
