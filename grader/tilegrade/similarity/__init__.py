"""Ranks pairs of submissions by how much they share that the rest of the class does not.

A submission's features are runs of its tokens, and parts of its data flow. Tokens tell apart two
students who had the same idea. Data flow finds a copy whose statements were rewritten. No feature
holds a name that the student chose, a comment or a string.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tilegrade.model.source import Source
from tilegrade.similarity.flow import flow_graph
from tilegrade.similarity.graph import flow_features
from tilegrade.similarity.tokens import Line, logical_lines, token_features

MAX_CLASS = 5_000  # The table of overlaps grows with its square, to 100 MB.
MAX_PAIRS = 5_000
MAX_STATEMENTS = 2_000
MAX_FEATURES = 20_000
RING = 5  # So many students with one solution are never taken for the class, however small it is.
LEAST_SIZE = 70.0  # About four unusual lines. To share fewer proves little, even if they are all.
LEAST_SIMILARITY = 0.001
_BATCH = 1_000  # Common features are added up this many at a time, by one matrix product.
_EMPTY_LINES = frozenset((("''",), ("pass",), (".", ".", ".")))


class Pair(Struct, frozen=True):
    students: tuple[str, str]
    similarity: float


class Comparison:
    """A class's submissions, and how much each two overlap beyond what is usual for them.

    A feature weighs less the more students have it. That alone would leave two copies of what
    everyone wrote equal. So a pair is also measured against each file's nearest classmates, past
    the first few, who may be its ring.
    """

    def __init__(self, sources: Mapping[str, Source], starter: Source) -> None:
        self.sources = sources
        self._students = sorted(sources)
        self.texts = {student: text_of(source) for student, source in sources.items()}
        self._copies = Counter(self.texts.values())
        self._given = {feature for feature, _ in features_of(starter)}
        self._owners: dict[int, list[int]] = defaultdict(list)
        for index, student in enumerate(self._students):
            for feature in self._features(student):
                self._owners[feature].append(index)
        self._crowd = RING + round(math.sqrt(len(sources)))
        # Chance alone gives higher figures in a larger class: 0.15 up to 10 students, 0.25 at 100.
        self.noise = min(0.05 + 0.1 * math.log10(max(len(sources), 10)), 0.3)

    def pairs(self) -> list[Pair]:
        """The most similar first."""
        return [
            Pair((self._students[first], self._students[second]), -negated)
            for negated, first, second in heapq.nsmallest(MAX_PAIRS, self._scores())
        ]

    def is_identical(self, pair: Pair) -> bool:
        first, second = pair.students
        return self.texts[first] == self.texts[second]

    def is_noise(self, pair: Pair) -> bool:
        """Identical files are worth a look at any figure, unless many handed in that file."""
        is_rare = self._copies[self.texts[pair.students[0]]] <= RING
        return pair.similarity < self.noise and not (self.is_identical(pair) and is_rare)

    def shared_lines(self, student: str, other: str) -> set[int]:
        """The student's lines whose features are largely the other's too, and not the class's."""
        theirs = self._features(other)
        balance: dict[tuple[int, int], int] = defaultdict(int)
        for feature, line in features_of(self.sources[student]):
            if feature not in theirs:
                balance[line.first, line.last] -= 1
            elif len(self._owners[feature]) <= max(self._crowd, len(self._students) // 4):
                balance[line.first, line.last] += 2
        spans = (span for span, amount in balance.items() if amount > 0)
        return {number for first, last in spans for number in range(first, last + 1)}

    def _features(self, student: str) -> set[int]:
        return {feature for feature, _ in features_of(self.sources[student])} - self._given

    def _scores(self) -> Iterator[tuple[float, int, int]]:
        overlaps = self._overlaps()
        nearest = (np.sort(row)[::-1][RING : self._crowd] for row in overlaps)
        usual = np.array([row.mean() if row.size else 0 for row in nearest])
        for first, row in enumerate(overlaps):
            scores = row - np.minimum(usual, usual[first])
            scores[: first + 1] = 0
            for second in np.flatnonzero(scores >= LEAST_SIMILARITY).tolist():
                yield -round(float(scores[second]), 3), first, second

    def _overlaps(self) -> NDArray[np.float32]:
        """For each two students, the share of their features' weight that both have."""
        size = len(self._students)
        # Padding is unique to one file, so unique features count for less. In a small class
        # most features are unique, and they are all that tells two files apart.
        unique = 0.3 + 0.7 * min(1, 10 / max(size, 1))
        shared = np.zeros((size, size), dtype=np.float32)
        totals = np.zeros(size, dtype=np.float32)
        groups = list(self._owners.values())
        np.add.at(totals, [group[0] for group in groups if len(group) == 1], unique)
        common = [group for group in groups if len(group) > self._crowd]
        for start in range(0, len(common), _BATCH):
            batch = np.zeros((len(common[start : start + _BATCH]), size), dtype=np.float32)
            for row, group in zip(batch, common[start : start + _BATCH], strict=True):
                row[group] = math.sqrt(_weight(group))
            shared += batch.T @ batch
        for group in groups:
            if 1 < len(group) <= self._crowd:
                shared[np.ix_(group, group)] += _weight(group)
        totals = np.maximum(totals + shared.diagonal(), LEAST_SIZE)
        for row, total in zip(shared, totals, strict=True):
            # Leaning to the smaller file finds a copy that was padded, or is one part of a file.
            row /= np.minimum(totals, total) ** 0.6 * np.maximum(totals, total) ** 0.4
        np.fill_diagonal(shared, 1)
        return shared


def text_of(source: Source) -> str:
    """A notebook's cells, or a file and the modules that it imports, as one text."""
    texts = [cell.text for cell in source.cells]
    texts += [f"\n# {module.path}\n{module.text}" for module in source.modules]
    return "".join(text.removesuffix("\n") + "\n" for text in texts)


def features_of(source: Source) -> list[tuple[int, Line]]:
    """The hash of each feature, with a line of `text_of` that shows it."""
    code = (line for line in logical_lines(text_of(source)) if line.tokens not in _EMPTY_LINES)
    lines = list(islice(code, MAX_STATEMENTS))
    return [
        *islice(token_features(lines), MAX_FEATURES // 2),
        *islice(flow_features(flow_graph(lines)), MAX_FEATURES // 2),
    ]


def _weight(owners: list[int]) -> float:
    """1 for a feature that only two students have, and less for a more common one."""
    return math.sqrt(2 / len(owners))
