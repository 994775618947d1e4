"""The opening's answer to which arm does best, where a study has several rankings."""

from emostudy.report import phrases
from emostudy.report.analysis import Analysis, Overall, Standing
from emostudy.report.best_arm import decided, remedy
from emostudy.report.best_search import asks_the_same, seeds_used
from emostudy.report.document import ROWS_IN_OPENING, SENTENCES_IN_OPENING, Cell, Finding, Row
from emostudy.report.function_tables import counts_in_words, verdict_counts
from emostudy.report.layout import grouped
from emostudy.report.phrases import names
from emostudy.report.verdicts import BETTER, Comparison, undecided
from emostudy.report.words import METRIC_NAMES, capital, in_column, listed, named, p_value, span

MOST_LEADERS_NAMED = 3


def _against_reference(overall: Overall) -> list[Comparison]:
    reference = overall.reference
    pairs = (pair for pair in overall.comparisons if reference in (pair.arm, pair.other))
    return [pair.of(pair.other if pair.arm == reference else pair.arm) for pair in pairs]


def _across(overall: Overall) -> list[str]:
    leader, ranks = next(iter(overall.ranks.items()))
    tied = [name for name, others in overall.ranks.items() if others.sum() == ranks.sum()]
    where = f"Over {len(ranks)} tasks" + (f" in {named(overall.title)}" if overall.title else "")
    text = (
        f"{where}, {names(tied, 3)} {'share' if tied[1:] else 'has'} the best mean rank, {ranks.mean():.2f}"
    )
    if not any(pair.tested for pair in overall.comparisons):
        reason = "too few tasks" if overall.comparisons else "the baseline is incomplete"
        return [f"{text} (not tested: {reason})."]
    if overall.friedman:
        p = p_value(overall.friedman.p)
        text += f" (Friedman's p {p if p.startswith('<') else f'= {p}'})"
    found = decided(_against_reference(overall), {}, overall.baseline or leader, bool(overall.baseline))
    nothing = f"no pair with {named(overall.baseline or leader)} is decided."
    return [f"{text}.", f"Across tasks, {found[0] if found else nothing}"]


def _leaders(contested: list[Standing]) -> str:
    leads = grouped(contested, lambda each: None if each.ranked[1].rank == 1 else each.ranked[0].label)
    label, led = max(leads.items(), key=lambda item: (item[0] is not None, len(item[1])))
    if len(contested) <= MOST_LEADERS_NAMED and (len(leads) > 1 or len(contested) == 1):
        places = {name: names(each.group.title for each in own) for name, own in leads.items()}
        clauses = (
            f"{named(name)} leads in {where}" if name else f"the lead is shared in {where}"
            for name, where in places.items()
        )
        return f"{capital('; '.join(clauses))}."
    if label is None or len(led) == 1:
        return f"No arm leads more than one of the {len(contested)} rankings alone."
    share = "all" if len(led) == len(contested) else f"{len(led)} of the"
    return f"{named(label)} leads in {share} {len(contested)} rankings."


def _ranking_row(standing: Standing) -> Row:
    best, metric = standing.results[0], standing.group.first.metric
    pairs = [pair for pair in standing.comparisons if standing.group.baseline or pair.arm == best.arm.name]
    tested = [pair for pair in pairs if pair.tested]
    beaten = f"{sum(pair.verdict == BETTER for pair in tested)} of {len(tested)}" if tested else "not tested"
    return {
        "ranking": standing.group.title,
        "arm": named(best.label) + ("" if best.rank else " (not ranked)"),
        "metric": metric,
        "score": best.score,
        "interval": Cell(None, span(best.low, best.high, in_column(metric))),
        "winners" if standing.group.baseline else "beaten": beaten if pairs else "",
    }


def _table(analysis: Analysis) -> tuple[list[Row], dict[str, str], str]:
    standings = analysis.standings
    if len(standings) > ROWS_IN_OPENING and analysis.overall:
        overall = analysis.overall[0]
        verdicts = {pair.arm: phrases.finding(pair) for pair in _against_reference(overall)}
        rows = [
            {"arm": named(name), "rank": Cell(None, f"{ranks.mean():.2f}"), "verdict": verdicts.get(name, "")}
            for name, ranks in overall.ranks.items()
        ]
        against = f"Against the {'baseline' if overall.baseline else 'first'}"
        columns, noun = {"arm": "Arm", "rank": "Mean rank", "verdict": against}, "arms"
        if overall.of_functions:
            columns["counts"] = "Tasks better / undecided / worse"
            for row, name in zip(rows, overall.ranks, strict=True):
                row["counts"] = counts_in_words(verdict_counts(overall, name, overall.reference))
    else:
        rows, noun = list(map(_ranking_row, standings)), "rankings"
        metrics = {standing.group.first.metric for standing in standings}
        score = "Score" if len(metrics) > 1 else f"Its {METRIC_NAMES[metrics.pop()]}"
        columns = {"ranking": "Ranking", "arm": "First", "score": score, "interval": "95% interval"}
        counts = {"beaten": "Arms it beats", "winners": "Arms that beat the baseline"}
        columns |= {key: heading for key, heading in counts.items() if any(row.get(key) for row in rows)}
    note = f"These are {ROWS_IN_OPENING} of {len(rows)} {noun}." if rows[ROWS_IN_OPENING:] else ""
    return rows[:ROWS_IN_OPENING], columns, note


def _within(contested: list[Standing]) -> list[str]:
    pairs = [pair for standing in contested for pair in standing.comparisons]
    if not any(pair.tested for pair in pairs):
        reasons = listed(pair.note for pair in pairs) or "the baseline is incomplete"
        return [f"Within the rankings nothing is tested ({reasons}), so the order may be chance."]
    lines = [f"Within the rankings, {phrases.tally(pairs)}."]
    if any(each.group.baseline and each.ranked[2:] for each in contested):
        lines.append(phrases.ONLY_WITH_BASELINE)
    return lines


def best_overall(question: str, analysis: Analysis) -> Finding:
    standings = analysis.standings
    ranked = [standing for standing in standings if standing.ranked]
    contested = [standing for standing in ranked if standing.ranked[1:]]
    if not ranked:
        sentences = ["No arm is ranked: each is leaky or has yet to complete a seed."]
    elif not contested:
        sentences = ["No two ranked arms share test folds or a function, so each stands on its own."]
    else:
        first = _across(analysis.overall[0]) if analysis.overall else [_leaders(contested)]
        sentences = first + _within(contested)
    if asks_the_same(analysis):
        sentences += seeds_used(analysis)
    if ranked and (leaky := [each.group.title for each in standings if each.group.leaky]):
        sentences.append(f"Test data leaks into {names(leaky, 2)}, so those scores are inflated.")
    for standing in contested:
        if (unclear := undecided(standing.comparisons)) and (advice := remedy(standing, unclear)):
            sentences.append(f"In {named(standing.group.title)}, {advice[0][0].lower()}{advice[0][1:]}")
            break
    return Finding(question, sentences[:SENTENCES_IN_OPENING], *_table(analysis))
