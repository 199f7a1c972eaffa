"""Join findings into rings, so that what is said of a ring holds for each student in it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_SAME_CODE = 0.6
_MODERATE, _STRONG = 3, 7


class Link(NamedTuple):
    """Students who agree more than chance explains."""

    students: frozenset[str]
    evidence: float
    """Beyond the bar, in nats."""
    shared: dict[int, float]
    """The statements that they all have. A long or rare one weighs more."""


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
    students: set[str]
    evidence: float
    shared: dict[int, float]

    def part_of(self, shared: dict[int, float]) -> float:
        """How much of what this group shares is among those statements."""
        common = sum(weight for it, weight in self.shared.items() if it in shared)
        return common / sum(self.shared.values())


def rings(links: Iterable[Link], share: Callable[[Sequence[str]], float]) -> list[Ring]:
    """Strongest first. A student who shares other code, or less of it, is in a ring apart."""
    groups_of: dict[str, list[_Group]] = defaultdict(list)
    for link in sorted(links, key=lambda it: (-it.evidence, sorted(it.students))):
        new = _Group(set(link.students), link.evidence, link.shared)
        near = dict.fromkeys(it for student in sorted(link.students) for it in groups_of[student])
        if any(it.students >= new.students for it in near):
            continue
        # It takes in each group that shares the same code, unless that would weaken it much.
        for group in (it for it in near if link.evidence >= min(it.evidence / 2, _STRONG)):
            if group.part_of(new.shared) >= _SAME_CODE and (
                group.students < link.students or new.part_of(group.shared) >= _SAME_CODE
            ):
                new.students |= group.students
                for student in group.students:
                    groups_of[student].remove(group)
        for student in new.students:
            groups_of[student].append(new)
    groups = {it for listed in groups_of.values() for it in listed}
    found = (Ring(sorted(it.students), it.evidence, share(sorted(it.students))) for it in groups)
    return sorted(found, key=lambda ring: (-ring.evidence, ring.students))
