"""What the tables and the opening both say of pairs of arms."""

from collections import Counter
from collections.abc import Iterable

from emostudy.report.spreads import CLUSTERS
from emostudy.report.verdicts import BETTER, EQUIVALENT, UNDECIDED, UNTESTED, WORSE, Comparison
from emostudy.report.words import count, listed, named, number
from emostudy.store.manifest import ArmRecord

ONLY_WITH_BASELINE = "Only pairs with the baseline were tested; emostudy report --all-pairs gives the rest."


def names(labels: Iterable[str], most: int = 4) -> str:
    return listed(map(named, labels), most)


def finding(pair: Comparison) -> str:
    slight = pair.equivalent and pair.outcome != EQUIVALENT
    return f"{pair.outcome}, but equivalent" if slight else pair.outcome


def cluster_noun(arm: ArmRecord) -> str:
    noun = "people" if arm.data and arm.data.subjects else "independent samples"
    return noun if arm.folds > 1 else f"test {noun}"


def needed(needs: dict[str, int], arm: ArmRecord) -> str:
    return listed(
        f"{size:,} {cluster_noun(arm) if lever == CLUSTERS else lever}" for lever, size in needs.items()
    )


def margin_of(pairs: Iterable[Comparison]) -> str:
    return f"±{max(pair.margin for pair in pairs):g}"


def widest_allowed(pairs: Iterable[Comparison], metric: str) -> str:
    """The gap beyond which every one of these intervals rules out."""
    return number(max(max(-pair.low, pair.high) for pair in pairs), metric)


def tally(pairs: list[Comparison]) -> str:
    """'of 10 pairs, 3 differ, 1 is equivalent and 6 are undecided'."""
    counts = Counter(BETTER if pair.outcome == WORSE else pair.outcome for pair in pairs)
    verbs = {BETTER: ("differs", "differ")}
    verbs |= {kind: (f"is {kind}", f"are {kind}") for kind in (EQUIVALENT, UNDECIDED, UNTESTED)}
    parts = (f"{counts[kind]:,} {verb[counts[kind] > 1]}" for kind, verb in verbs.items() if counts[kind])
    if len(counts) == 1:
        singular, plural = verbs[next(iter(counts))]
        return f"all {len(pairs):,} pairs {plural}" if pairs[1:] else f"the one pair {singular}"
    return f"of {count(len(pairs), 'pair')}, {listed(parts)}"
