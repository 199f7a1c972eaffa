"""Rank pairs of submissions by how unlikely it is that they agree by chance.

The evidence is a log likelihood ratio: one copied some share of the exercises from the other,
against each having drawn answers as the class does. An answer that many give counts for nothing.
Among n independent pairs, about one reaches a ratio of n, which sets the bar for being listed.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, compress, pairwise, starmap

from grader.reports.similarity.shapes import Definition

MIN_TOKENS = 40
_SHARES_COPIED = (0.15, 0.5, 0.97)
# A statement that no third student has is less likely the longer it is: by e, for so many tokens.
_TOKENS_PER_NAT = 20
_RARE, _PARTNERS = 8, 4
_CHANCE_PAIRS = 4
_CORE = 0.8

Work = tuple[tuple[int, ...], ...]
"""For each part of a submission, the numbers of its statements' shapes, sorted."""


@dataclass(frozen=True)
class Pair:
    left: str
    right: str
    evidence: float
    """Beyond the bar, in nats."""
    share: float
    """Of the shorter submission's own code."""

    @property
    def strength(self) -> str:
        return "strong" if self.evidence > 7 else "moderate" if self.evidence > 3 else "weak"


@dataclass(frozen=True)
class Cluster:
    """Students joined by a chain of alike pairs, the strongest first."""

    students: list[str]
    pairs: list[Pair]


class Index:
    """A class's code. Near copies count once, so that a ring cannot make itself common."""

    def __init__(self, submissions: Iterable[tuple[str, list[list[Definition]]]]) -> None:
        self._numbers: dict[int, int] = {}
        self._sizes: list[int] = []
        self._known: dict[tuple[int, ...], tuple[int, ...]] = {}
        self._by_student: dict[str, Work] = {}
        for student, parts in submissions:
            if any(parts):
                self._by_student[student] = self._work(starmap(self._number, enumerate(parts)))
        self.students = len(self._by_student)
        groups = self._near_copies()
        self._works, self._authors = list(groups), list(groups.values())
        self._holders = self._count_holders(self._works)
        self._equal = Counter(chain.from_iterable(self._works))
        self._answered = [sum(map(bool, parts)) for parts in zip(*self._works, strict=True)]

    def _work(self, parts: Iterable[tuple[int, ...]]) -> Work:
        """Equal parts are kept once."""
        return tuple(self._known.setdefault(part, part) for part in parts)

    def _count_holders(self, works: Iterable[Work]) -> list[int]:
        holders = [0] * len(self._sizes)
        for work in works:
            for number in chain(*work):
                holders[number] += 1
        return holders

    def _near_copies(self) -> dict[Work, list[str]]:
        """Students whose work is equal, but for a few statements that nobody else has."""
        holders = self._count_holders(self._by_student.values())
        cores = defaultdict(list)
        for student, work in self._by_student.items():
            core = self._work(tuple(it for it in part if holders[it] > 1) or part for part in work)
            near = self._size(chain(*core)) >= _CORE * self._size(chain(*work))
            cores[core if near else work].append(student)
        return {
            core if len(students) > 1 else self._by_student[students[0]]: students
            for core, students in cores.items()
        }

    def _number(self, index: int, part: list[Definition]) -> tuple[int, ...]:
        numbers = set()
        for statement in (statement for block in part for statement in block.statements):
            number = self._numbers.setdefault(hash((index, statement.shape)), len(self._sizes))
            if number == len(self._sizes):
                self._sizes.append(statement.size)
            numbers.add(number)
        return tuple(sorted(numbers))

    def is_common(self, index: int, shape: str) -> bool:
        """Whether many different submissions have this statement in this part."""
        number = self._numbers.get(hash((index, shape)))
        return number is not None and self._holders[number] > max(3, self._answered[index] / 10)

    def clusters(self) -> list[Cluster]:
        """Strongest first. A ring of n students comes as n - 1 pairs."""
        pairs = sorted(
            chain(self._equal_pairs(), self._alike_pairs()),
            key=lambda pair: (-pair.evidence, pair.left, pair.right),
        )
        leaders: dict[str, str] = {}

        def leader(student: str) -> str:
            while (above := leaders.get(student, student)) != student:
                leaders[student] = leaders.get(above, above)
                student = above
            return student

        links = []
        for pair in pairs:
            if (left := leader(pair.left)) != (right := leader(pair.right)):
                leaders[right] = left
                links.append(pair)
        joined = defaultdict(list)
        for pair in links:
            joined[leader(pair.left)].append(pair)
        return [
            Cluster(sorted({student for it in pairs for student in (it.left, it.right)}), pairs)
            for pairs in joined.values()
        ]

    def _bar(self, size: int) -> float:
        """The log of the number of groups of this size in the class."""
        rest = self.students - size
        return math.lgamma(self.students + 1) - math.lgamma(size + 1) - math.lgamma(rest + 1)

    def _equal_pairs(self) -> Iterator[Pair]:
        # For each part, the log of the chance that two students give the same answer.
        ties = [
            math.log(sum(self._equal[part] for part in parts if part) / self._answered[index] ** 2)
            if self._answered[index]
            else 0
            for index, parts in enumerate(zip(*self._works, strict=True))
        ]
        for work, (first, *copies) in zip(self._works, self._authors, strict=True):
            if not copies or self._size(chain(*work)) < MIN_TOKENS:
                continue
            each = self._evidence(work, work, (len(copies) - 1) / self.students)
            # Even common answers are telling, if chance makes few pairs agree on all of them.
            expected = self._bar(2) + sum(compress(ties, work))
            evidence = max(
                each * len(copies) - self._bar(len(copies) + 1),
                math.log(_CHANCE_PAIRS) - expected,
            )
            if evidence > 0:
                yield from (self._pair(first, copy, evidence) for copy in copies)

    def _alike_pairs(self) -> Iterator[Pair]:
        if len(self._works) < 2:
            return
        bar, found = self._bar(2), set()
        for pair in chain(self._sharing_rare_statements(), self._neighbours()):
            left, right = sorted(pair)
            evidence = self._evidence(self._works[left], self._works[right])
            if evidence > bar and (left, right) not in found:
                found.add((left, right))
                yield self._pair(self._authors[left][0], self._authors[right][0], evidence - bar)

    def _sharing_rare_statements(self) -> Iterator[tuple[int, int]]:
        """Each submission with its few best partners, by an inverted index."""
        index = defaultdict(list)
        for at, work in enumerate(self._works):
            for number in chain(*work):
                if 1 < self._holders[number] <= _RARE:
                    index[number].append(at)
        for at, work in enumerate(self._works):
            votes: Counter[int] = Counter()
            for number in chain(*work):
                for other in index.get(number, ()):
                    votes[other] += self._sizes[number] * _RARE // self._holders[number]
            del votes[at]
            yield from ((at, other) for other, _ in votes.most_common(_PARTNERS))

    def _neighbours(self) -> Iterator[tuple[int, int]]:
        """Sorted by their answers, alike submissions lie side by side, however many they are."""

        def telltale(part: tuple[int, ...]) -> int:
            shared = ((self._holders[it], it) for it in part if self._holders[it] > _RARE)
            return min(shared, default=(0, -1))[1]

        keys = [tuple(map(telltale, work)) for work in self._works]
        for turn in range(len(keys[0])):
            turned = [key[turn:] + key[:turn] for key in keys]
            yield from pairwise(sorted(range(len(keys)), key=turned.__getitem__))

    def _size(self, numbers: Iterable[int]) -> int:
        return sum(map(self._sizes.__getitem__, numbers))

    def _pair(self, left: str, right: str, evidence: float) -> Pair:
        ours, theirs = (set(chain(*self._by_student[student])) for student in (left, right))
        share = self._size(ours & theirs) / min(self._size(ours), self._size(theirs))
        return Pair(left, right, evidence, share)

    def _evidence(self, left: Work, right: Work, least_chance: float = 0) -> float:
        """`least_chance` keeps one popular slip, in otherwise usual work, from seeming a ring."""
        own = 1 if left is right else 2
        ratios, tokens = [], 0
        for index, (ours, theirs) in enumerate(zip(left, right, strict=True)):
            if not ours or not theirs:
                continue
            shared = set(ours).intersection(theirs)
            if not shared:
                ratios.append(0.0)
                continue
            size = self._size(shared)
            tokens += size
            rarest = min(map(self._holders.__getitem__, shared))
            others: float = (self._equal[ours] if ours is theirs else rarest) - own
            if not others:
                unique = self._size(it for it in shared if self._holders[it] == own)
                others = math.exp(-min(unique / _TOKENS_PER_NAT, 30))
            chance = others / max(self._answered[index] - own, 1)
            overlap = size * size / (self._size(ours) * self._size(theirs))
            ratios.append(overlap / max(chance, least_chance))
        if tokens < MIN_TOKENS:
            return 0
        return max(
            sum(math.log(1 - copied + copied * ratio) for ratio in ratios)
            for copied in _SHARES_COPIED
        )
