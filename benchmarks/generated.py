"""Seeded stand-ins for the corpora: Markov tags, Zipf words and well-formed IOB2 chunks."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from random import Random
from string import ascii_lowercase
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

VOCABULARY = 30_000
AMBIGUITY = 0.05  # How often a token takes its word, or its chunk type, from another tag.


class Shape(NamedTuple):
    train: int  # Sentences.
    test: int
    length: int  # Mean tokens a sentence.
    tags: int
    chunk_types: int = 0


class Zipf(Generic[T]):
    """Draws the item of rank r with a probability in proportion to r ** -exponent."""

    def __init__(self, items: Sequence[T], exponent: float) -> None:
        self.items = items
        self.cumulative = list(accumulate(rank**-exponent for rank in range(1, len(items) + 1)))

    def draw(self, random: Random) -> T:
        return random.choices(self.items, cum_weights=self.cumulative)[0]


def generate(shape: Shape, split: str) -> Iterator[list[tuple[str, ...]]]:
    """Sentences of (word, tag) rows, or (word, tag, chunk label) if the shape has chunk types."""
    random = Random(0)  # Both splits share one language.
    tags = range(shape.tags)
    successors = [Zipf(random.sample(tags, len(tags)), 1.5) for _ in tags]
    words = [Zipf(_words(random, VOCABULARY // len(tags)), 1.1) for _ in tags]

    random.seed(split)
    for _ in range(getattr(shape, split)):
        rows: list[tuple[str, ...]] = []
        tag, chunk = 0, "O"
        for _ in range(random.randint(1, 2 * shape.length - 1)):
            tag = successors[tag].draw(random)
            row = words[_blurred(random, tag, tags)].draw(random), f"T{tag}"
            chunk = _chunk_label(_blurred(random, tag, tags), chunk, shape.chunk_types)
            rows.append((*row, chunk) if shape.chunk_types else row)
        yield rows


def lit_pixels(word: str, tag: str, n_pixels: int) -> str:
    """A picture in SVM-hmm's format: some of the tag's own pixels, and noise from the word."""
    numbers, noise = range(1, n_pixels + 1), Random(word)
    lit = {*noise.sample(Random(tag).sample(numbers, 30), 10), *noise.sample(numbers, 20)}
    return " ".join(f"{number}:1" for number in sorted(lit))


def _words(random: Random, count: int) -> list[str]:
    """One tag's words. They share an ending and a case, so that spelling features help."""

    def letters(length: int) -> str:
        return "".join(random.choices(ascii_lowercase, k=length))

    ending = letters(2)
    case = str.title if random.random() < 0.2 else str.lower
    return [case(letters(random.randint(1, 6)) + ending) for _ in range(count)]


def _blurred(random: Random, tag: int, tags: range) -> int:
    return random.choice(tags) if random.random() < AMBIGUITY else tag


def _chunk_label(tag: int, previous: str, chunk_types: int) -> str:
    """Each tag continues an open chunk, opens one of its own type, or lies outside."""
    if tag % 3 == 0 and previous != "O":
        return "I" + previous[1:]
    kind = tag // 3 % (chunk_types + 1)
    return f"B-C{kind}" if kind else "O"
