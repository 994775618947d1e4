"""One spelling for each emotion and for each part of a shipped split."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_EMOTIONS = {
    "angry": ("anger",),
    "contempt": ("contemptuous",),
    "disgust": ("disgusted",),
    "fear": ("afraid", "fearful", "scared"),
    "happy": ("happiness", "joy"),
    "neutral": ("neutrality",),
    "sad": ("sadness",),
    "surprise": ("surprised",),
    "positive": (),
    "negative": (),
}
_PARTS = {
    "train": ("training",),
    "val": ("valid", "validation", "dev", "publictest"),
    "test": ("testing", "privatetest"),
}
_EMOTION_OF = {word: name for name, words in _EMOTIONS.items() for word in (name, *words)}
_PART_OF = {word: name for name, words in _PARTS.items() for word in (name, *words)}

FER2013_CLASSES = dict(
    zip("0123456", ("angry", "disgust", "fear", "happy", "sad", "surprise", "neutral"), strict=True)
)


def tidy(text: str) -> str:
    """Without what the eye cannot tell apart: outer or doubled spaces, and how accents are composed."""
    return unicodedata.normalize("NFC", " ".join(text.replace("\u200b", "").replace("\ufeff", "").split()))


def emotion_named(word: str) -> str | None:
    return _EMOTION_OF.get(_letters(word))


def part_named(word: str) -> str | None:
    return _PART_OF.get(_letters(word).removesuffix("set"))


def _letters(word: str) -> str:
    return re.sub(r"[\s._-]", "", unicodedata.normalize("NFKC", word).casefold())


def class_name(label: str) -> str:
    return emotion_named(tidy(label)) or tidy(label)


def class_key(label: str) -> str:
    """Equal for labels that name the same class."""
    return class_name(label).casefold()


def usual_spellings(words: Iterable[str]) -> dict[str, str]:
    """Maps words that differ only in letter case to the commonest of them."""
    counts = Counter(words)
    usual = {word.casefold(): word for word in sorted(counts, key=lambda word: (counts[word], word))}
    return {word: usual[word.casefold()] for word in counts}
