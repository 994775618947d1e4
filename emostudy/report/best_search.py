"""The opening's answer to which optimizer searches better."""

from collections import Counter

from emostudy.report import phrases
from emostudy.report.analysis import Analysis
from emostudy.report.contests import Contest, Searcher
from emostudy.report.document import ROWS_IN_OPENING, SENTENCES_IN_OPENING, Cell, Finding, Row
from emostudy.report.layout import grouped
from emostudy.report.phrases import names
from emostudy.report.spreads import SEEDS
from emostudy.report.verdicts import BETTER, UNDECIDED, WORSE, Comparison, undecided
from emostudy.report.words import METRIC_NAMES, MISSING, count, listed, named

QUESTION = "Which optimizer searches better?"
NOTE = "Validation scores show how well an optimizer searches, not how its result does on new data."
MOST_CLAUSES = 3


def _pairs(analysis: Analysis) -> list[Comparison]:
    return [pair for contest in analysis.contests for pair in contest.comparisons]


def asks_the_same(analysis: Analysis) -> bool:
    """A function has no test data, so among its optimizers the two questions are one."""
    ranked = sum(len(standing.comparisons) for standing in analysis.standings)
    return not any(arm.data for arm in analysis.manifest.arms) and 0 < ranked == len(_pairs(analysis))


def _rivals(contest: Contest, searcher: Searcher) -> list[Comparison]:
    """Its pairs, seen from its side, with the best rival first."""
    name, order = searcher.arm.name, {name: place for place, name in enumerate(contest.labels)}
    pairs = [pair.of(name) for pair in contest.comparisons if name in (pair.arm, pair.other)]
    return sorted(pairs, key=lambda pair: order[pair.other])


def _winners(contest: Contest) -> list[str]:
    labels = contest.labels
    beaten = {
        each.label: tuple(labels[pair.other] for pair in _rivals(contest, each) if pair.verdict == BETTER)
        for each in contest.searchers[: 2 * ROWS_IN_OPENING]
    }

    def spelt(losers: tuple[str, ...]) -> str:
        return "all the others" if 2 < len(losers) == len(labels) - 1 else names(losers)

    clauses = [
        f"{names(winners, 4)} {'beat' if winners[1:] else 'beats'} {spelt(losers)}"
        for losers, winners in grouped(beaten, beaten.__getitem__).items()
        if losers
    ]
    found = "; ".join(clauses[:MOST_CLAUSES]) or "no optimizer is shown to beat another"
    return [f"On validation scores, {found}."]


def _equals(contest: Contest) -> list[str]:
    """Sets in which every two are equivalent, each grown from the best pair that none holds yet."""
    pairs = [pair for pair in contest.comparisons if pair.equivalent]
    linked, labels = {frozenset((pair.arm, pair.other)) for pair in pairs}, contest.labels
    sets: list[list[str]] = []
    for pair in pairs:
        if len(sets) < MOST_CLAUSES and not any(pair.arm in each and pair.other in each for each in sets):
            members = [pair.arm, pair.other]
            for name in labels:
                if all(frozenset((name, member)) in linked for member in members):
                    members.append(name)
            sets.append([name for name in labels if name in members])
    if not sets:
        return []
    first, *more = (names(map(labels.__getitem__, each), 5) for each in sets)
    rest = "".join(f"; so are {each}" for each in more)
    return [f"{first} are equivalent, within {phrases.margin_of(pairs)}{rest}."]


def _yardstick(contest: Contest) -> Searcher:
    """The baseline, or else the weakest."""
    return next(
        (each for each in contest.searchers if each.arm.name == contest.baseline), contest.searchers[-1]
    )


def quickest(analysis: Analysis, contest: Contest) -> list[str]:
    """Said only of a pair with a verdict, so that chance names no winner."""
    best, other = contest.searchers[0], _yardstick(contest)
    won = any(pair.other == other.arm.name and pair.verdict == BETTER for pair in _rivals(contest, best))
    if not won or not (race := analysis.races.get((best.arm.name, other.arm.name))):
        return []
    return [
        f"{named(best.label)} needs {count(race.trials, 'trial')} for the score that {named(other.label)} "
        f"reaches in {race.other_trials:,}."
    ]


def seeds_used(analysis: Analysis) -> list[str]:
    pairs, manifest = _pairs(analysis), analysis.manifest
    if not manifest.looks:
        return []
    seeds = count(manifest.arms[0].seeds, "seed")
    if open_pairs := sum(pair.outcome == UNDECIDED or not pair.tested for pair in pairs):
        return [
            f"After {seeds} of at most {manifest.looks[-1]:,}, {open_pairs:,} of the pairs are still open."
        ]
    return [f"Every pair is decided, after {seeds}."]


def _what_is_left(analysis: Analysis) -> list[str]:
    pairs = _pairs(analysis)
    if not (unclear := undecided(pairs)):
        return seeds_used(analysis)
    arms = [contest.searchers[0].arm for contest in analysis.contests]
    text = f"{len(unclear):,} of {count(len(pairs), 'pair')} {'are' if unclear[1:] else 'is'} undecided"
    if len({arm.metric if arm.data else arm.task for arm in arms}) == 1:
        text += f", with gaps over {phrases.widest_allowed(unclear, arms[0].metric)} ruled out"
    if needs := [pair.needs[SEEDS] for pair in unclear if pair.needs]:
        which = f"{len(needs):,} of them" if len(needs) < len(unclear) else "them" if unclear[1:] else "it"
        how = f"use seeds: {{most: {2 * max(needs)}}}" if analysis.manifest.looks else "use seeds: auto"
        text += f"; about {max(needs):,} seeds should decide {which} ({how})"
    return [f"{text}."]


def _arm_row(analysis: Analysis, contest: Contest, searcher: Searcher) -> Row:
    def rivals(pairs: list[Comparison]) -> str:
        return names((contest.labels[pair.other] for pair in pairs), 4) or MISSING

    pairs, other = _rivals(contest, searcher), _yardstick(contest)
    rival = contest.searchers[0] if searcher is other else other
    race = analysis.races.get((searcher.arm.name, rival.arm.name))
    reaches = contest.searchers.index(searcher) <= contest.searchers.index(other)
    return {
        "arm": named(searcher.label),
        "metric": searcher.arm.metric,
        "score": searcher.score,
        "beats": rivals([pair for pair in pairs if pair.verdict == BETTER]),
        "equivalent": rivals([pair for pair in pairs if pair.equivalent]),
        "trials": race.trials if race and reaches else Cell(None, MISSING),
    }


def _one(analysis: Analysis, contest: Contest) -> tuple[list[str], list[Row], dict[str, str]]:
    rows = [_arm_row(analysis, contest, each) for each in contest.searchers[:ROWS_IN_OPENING]]
    arm = contest.searchers[0].arm
    columns = {"arm": "Arm", "score": f"Validation {METRIC_NAMES[arm.metric]}" if arm.data else "Best value"}
    columns |= {
        key: heading
        for key, heading in (("beats", "Beats"), ("equivalent", "Equivalent to"))
        if any(row[key] != MISSING for row in rows)
    }
    columns["trials"] = f"Trials to match {named(_yardstick(contest).label)}"
    return [*_winners(contest), *_equals(contest), *quickest(analysis, contest)], rows, columns


def _several(contests: list[Contest]) -> tuple[list[str], list[Row], dict[str, str]]:
    wins = []
    for contest in contests:
        labels = contest.labels
        wins += [(labels[p.arm], labels[p.other]) for p in contest.comparisons if p.verdict == BETTER]
        wins += [(labels[p.other], labels[p.arm]) for p in contest.comparisons if p.verdict == WORSE]
    pairs = [pair for contest in contests for pair in contest.comparisons]
    sentences = [f"On validation scores in {len(contests)} settings, {phrases.tally(pairs)}."]
    if wins:
        (winner, loser), times = Counter(wins).most_common(1)[0]
        upsets = wins.count((loser, winner))
        sentences.append(
            f"Most often {named(winner)} beats {named(loser)}: in {count(times, 'setting')}"
            + (f", against {upsets} the other way." if upsets else ".")
        )
    rows = []
    for contest in contests[:ROWS_IN_OPENING]:
        best = contest.searchers[0]
        beaten = (contest.labels[pair.other] for pair in _rivals(contest, best) if pair.verdict == BETTER)
        figures = {"score": best.score, "metric": best.arm.metric, "beats": names(beaten, 3) or MISSING}
        rows.append({"setting": contest.title, "arm": named(best.label)} | figures)
    return (
        sentences,
        rows,
        {"setting": "Setting", "arm": "First", "score": "Validation score", "beats": "Beats"},
    )


def best_search(analysis: Analysis) -> list[Finding]:
    contests, pairs = analysis.contests, _pairs(analysis)
    if not contests or asks_the_same(analysis):
        return []
    if not any(pair.tested for pair in pairs):
        reasons = listed(pair.note for pair in pairs)
        return [Finding(QUESTION, [f"The validation scores are not tested ({reasons}); use seeds: auto."])]
    sentences, rows, columns = _several(contests) if contests[1:] else _one(analysis, contests[0])
    sentences += _what_is_left(analysis)
    if any(contest.baseline and contest.searchers[2:] for contest in contests):
        sentences.append(phrases.ONLY_WITH_BASELINE)
    total = len(contests) if contests[1:] else len(contests[0].searchers)
    note = f"These are {len(rows)} of {total}. {NOTE}" if total > len(rows) else NOTE
    return [Finding(QUESTION, sentences[:SENTENCES_IN_OPENING], rows, columns, note)]
