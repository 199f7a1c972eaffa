"""Find the submissions that agree more than is likely by chance.

The evidence is a log likelihood ratio: one copied some share of the exercises from the other,
against each having drawn answers as the class does. An answer that many give counts for nothing.
Among n independent groups, about one reaches a ratio of n, which sets the bar for being listed.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import chain, combinations, compress, pairwise, starmap
from operator import and_
from typing import NamedTuple

from grader.reports.similarity.shapes import ShapedDefinition

MIN_TOKENS = 40
_SHARES_COPIED = (0.15, 0.5, 0.97)
# A statement that no third student has is less likely the longer it is: by e, for so many tokens.
_TOKENS_PER_NAT = 20
_RARE, _PARTNERS = 8, 4
_CHANCE_PAIRS = 4
_CORE = 0.8
# Three or more who share an answer may simply have found a natural one, so they must clear more.
_RING_MARGIN = 3
_TELLTALES, _ODDLY_OFTEN = 5, 5
_MOST_NATS = 700  # More would overflow.
_SAME_CODE = 0.6
_MODERATE, _STRONG = 3, 7

Work = tuple[tuple[int, ...], ...]
"""For each part of a submission, the numbers of its statements' shapes, sorted."""


class Ring(NamedTuple):
    """Two or more students who share the same code. Its figures are its weakest member's."""

    students: list[str]
    evidence: float
    share: float
    """Of a member's own code, how much most of the ring has too."""

    @property
    def strength(self) -> str:
        if self.evidence > _STRONG:
            return "strong"
        return "moderate" if self.evidence > _MODERATE else "weak"


@dataclass(eq=False)
class _Group:
    """Students who agree more than chance explains."""

    students: set[str]
    evidence: float
    """Beyond the bar, in nats."""
    shared: dict[int, float]
    """The statements that they all have. A long or rare one weighs more."""

    def part_of(self, other: "_Group") -> float:
        """How much of what this group shares the other shares too."""
        common = sum(weight for it, weight in self.shared.items() if it in other.shared)
        return common / sum(self.shared.values())


class _Agreement(NamedTuple):
    """What some submissions share in one part."""

    overlap: float
    """From 0, to 1 if their answers are equal."""
    others: int
    """How many of the `rest` of the class have it too."""
    surprise: float
    """In nats, of the statements that nobody else has."""
    rest: int

    @property
    def chance(self) -> float:
        """That one more student gives this answer unaided."""
        return (self.others or math.exp(-self.surprise)) / self.rest


class Index:
    """A class's code. Near copies count once, so that a ring cannot make itself common."""

    def __init__(self, submissions: Iterable[tuple[str, list[list[ShapedDefinition]]]]) -> None:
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
        self._work_of = {it: at for at, authors in enumerate(self._authors) for it in authors}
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

    def _number(self, index: int, part: list[ShapedDefinition]) -> tuple[int, ...]:
        numbers = set()
        for statement in (statement for block in part for statement in block.statements):
            number = self._numbers.setdefault(hash((index, statement.shape)), len(self._sizes))
            if number == len(self._sizes):
                self._sizes.append(statement.size)
            numbers.add(number)
        return tuple(sorted(numbers))

    def is_common(self, index: int, shape: str, inside: int) -> bool:
        """Whether many different submissions have this statement, beside those `inside` a ring."""
        number = self._numbers.get(hash((index, shape)))
        many = max(1, self._answered[index] / 10)
        return number is not None and self._holders[number] - inside > many

    def versions(self, ring: Ring) -> int:
        """How many different submissions it holds."""
        return len({self._work_of[student] for student in ring.students})

    def rings(self) -> list[Ring]:
        """Strongest first."""
        groups = _joined(chain(self._copies(), self._alike_pairs(), self._larger_rings()))
        found = (Ring(sorted(it.students), it.evidence, self._share(it.students)) for it in groups)
        return sorted(found, key=lambda ring: (-ring.evidence, ring.students))

    def _group(self, works: Sequence[int], evidence: float) -> _Group:
        shared = set.intersection(*(set(chain(*self._works[at])) for at in works))
        rarity = {it: math.log((len(self._works) + 1) / self._holders[it]) for it in shared}
        students = {student for at in works for student in self._authors[at]}
        return _Group(students, evidence, {it: self._sizes[it] * rarity[it] for it in shared})

    def _share(self, students: set[str]) -> float:
        code = [set(chain(*self._by_student[student])) for student in students]
        holders = Counter(chain(*code))
        core = {it for it, count in holders.items() if count > len(students) / 2}
        return min(self._size(own & core) / self._size(own) for own in code)

    def _bar(self, size: int) -> float:
        """The log of the number of groups of this size in the class."""
        rest = self.students - size
        return math.lgamma(self.students + 1) - math.lgamma(size + 1) - math.lgamma(rest + 1)

    def _copies(self) -> Iterator[_Group]:
        # For each part, the log of the chance that two students give the same answer.
        ties = [
            math.log(sum(self._equal[part] for part in parts if part) / self._answered[index] ** 2)
            if self._answered[index]
            else 0
            for index, parts in enumerate(zip(*self._works, strict=True))
        ]
        for at, (work, (_, *copies)) in enumerate(zip(self._works, self._authors, strict=True)):
            if not copies or self._size(chain(*work)) < MIN_TOKENS:
                continue
            each = self._evidence([work], (len(copies) - 1) / self.students)
            # Even common answers are telling, if chance makes few pairs agree on all of them.
            expected = self._bar(2) + sum(compress(ties, work))
            evidence = max(
                each * len(copies) - self._bar(len(copies) + 1),
                math.log(_CHANCE_PAIRS) - expected,
            )
            if evidence > 0:
                yield self._group([at], evidence)

    def _alike_pairs(self) -> Iterator[_Group]:
        if len(self._works) < 2:
            return
        bar, found = self._bar(2), set()
        for pair in chain(self._sharing_rare_statements(), self._neighbours()):
            left, right = sorted(pair)
            evidence = self._evidence([self._works[left], self._works[right]])
            if evidence > bar and (left, right) not in found:
                found.add((left, right))
                yield self._group([left, right], evidence - bar)

    def _larger_rings(self) -> Iterator[_Group]:
        """Three or more who share some exercises. As pairs, each would hide the others."""
        weighed = ((self._ring_evidence(group), group) for group in self._ring_candidates())
        found: list[set[int]] = []
        for (whole, each), group in sorted(weighed, reverse=True):
            # A ring and a bystander who has one or two of its answers are still unlikely together.
            if min(whole, each) > 0 and all(len(it.intersection(group)) < 3 for it in found):
                found.append(set(group))
                yield self._group(group, min(whole, each))

    @cached_property
    def _masks(self) -> dict[int, int]:
        """For each statement that three or more have, a bit for each of them."""
        masks: dict[int, int] = defaultdict(int)
        for at, work in enumerate(self._works):
            for number in (it for it in chain(*work) if self._holders[it] > 2):
                masks[number] |= 1 << at
        return masks

    def _ring_candidates(self) -> Iterator[list[int]]:
        """Those who have one telltale statement, or two that go together oddly often."""
        masks = self._masks
        singles: set[int] = set()
        pairs: set[tuple[tuple[int, ...], ...]] = set()
        for work in self._works:
            telltales = sorted(filter(None, (self._telltale(part, 2) for part in work)))
            singles.update(number for _, number in telltales)
            pairs.update(combinations(telltales[:_TELLTALES], 2))
        groups = {masks[number] for number in singles}
        for (first_count, first), (second_count, second) in pairs:
            size = (both := masks[first] & masks[second]).bit_count()
            expected = first_count * second_count / len(self._works)
            if size > 2 and size * math.log(size / expected) > _ODDLY_OFTEN:
                groups.add(both)
        for mask in groups:
            yield [found.start() for found in re.finditer("1", f"{mask:b}"[::-1])]

    def _telltale(self, part: tuple[int, ...], fewest: int) -> tuple[int, ...]:
        """Its rarest statement that more than `fewest` have, after the number who do."""
        counted = ((self._holders[it], it) for it in part if self._holders[it] > fewest)
        return min(counted, default=())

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
        keys = [tuple(self._telltale(part, _RARE) for part in work) for work in self._works]
        for turn in range(len(keys[0])):
            turned = [key[turn:] + key[:turn] for key in keys]
            yield from pairwise(sorted(range(len(keys)), key=turned.__getitem__))

    def _size(self, numbers: Iterable[int]) -> int:
        return sum(map(self._sizes.__getitem__, numbers))

    def _agreements(self, works: Sequence[Work]) -> list[_Agreement]:
        """For each part that all have answered; none at all if they share too little."""
        found, tokens = [], 0
        for index, parts in enumerate(zip(*works, strict=True)):
            if not all(parts):
                continue
            distinct, rest = set(parts), max(self._answered[index] - min(len(works), 2), 1)
            if not (shared := set(parts[0]).intersection(*distinct)):
                found.append(_Agreement(0, 1, 0, rest))
                continue
            size, sizes = self._size(shared), list(map(self._size, distinct))
            tokens += size
            if len(works) > 2:
                holders = reduce(and_, map(self._masks.__getitem__, shared)).bit_count()
            elif len(distinct) == 1:
                holders = self._equal[parts[0]]
            else:
                holders = min(map(self._holders.__getitem__, shared))
            others = holders - len(works)
            unique = self._size(it for it in shared if self._holders[it] == len(works))
            surprise = min(unique / _TOKENS_PER_NAT, 30)
            found.append(_Agreement(size**2 / (min(sizes) * max(sizes)), others, surprise, rest))
        return found if tokens >= MIN_TOKENS else []

    def _evidence(self, works: Sequence[Work], least_chance: float = 0) -> float:
        """That one of two copied the other. A single work stands for its near copies.

        `least_chance` keeps one popular slip, in otherwise usual work, from seeming a ring.
        """
        ratios = [it.overlap / max(it.chance, least_chance) for it in self._agreements(works)]
        return _copied_some(ratios)

    def _ring_evidence(self, group: list[int]) -> tuple[float, float]:
        """Beyond the bar: for the ring as a whole, and for any one student's being in it."""
        agreements, size = self._agreements([self._works[at] for at in group]), len(group)
        ratios, each = [], -math.log(len(self._works))
        for it in agreements:
            # The more there are who give an answer, the likelier it is a natural one.
            usual = it.overlap * it.rest / (it.others + size - 2)
            nats = (size - 1) * math.log(usual) + it.surprise if usual else -math.inf
            ratios.append(math.exp(min(nats, _MOST_NATS)))
            each += math.log(max(it.overlap / it.chance, 1))
        return _copied_some(ratios) - self._bar(size) - _RING_MARGIN, each


def _joined(findings: Iterable[_Group]) -> set[_Group]:
    """What is said of a ring must hold for each student in it.

    So a student who shares other code, or less of it, is in a ring apart.
    """
    groups_of: dict[str, list[_Group]] = defaultdict(list)
    for found in sorted(findings, key=lambda it: (-it.evidence, sorted(it.students))):
        near = dict.fromkeys(it for student in sorted(found.students) for it in groups_of[student])
        if any(it.students >= found.students for it in near):
            continue
        new = replace(found, students=set(found.students))
        # It takes in each group that shares the same code, unless that would weaken it much.
        for group in (it for it in near if found.evidence >= min(it.evidence / 2, _STRONG)):
            if group.part_of(found) >= _SAME_CODE and (
                group.students < found.students or found.part_of(group) >= _SAME_CODE
            ):
                new.students |= group.students
                for student in group.students:
                    groups_of[student].remove(group)
        for student in new.students:
            groups_of[student].append(new)
    return {it for groups in groups_of.values() for it in groups}


def _copied_some(ratios: list[float]) -> float:
    """From how much likelier each part's agreement is if it was copied."""
    return max(
        sum(math.log(1 - copied + copied * ratio) for ratio in ratios) for copied in _SHARES_COPIED
    )
