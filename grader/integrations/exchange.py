"""Our own exchange, a folder on a machine that the class shares: work in, and feedback out."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from grader import exchange
from grader.gradebook import Handin
from grader.gradebook.people import roster_matcher
from grader.gradebook.terms import term_start
from grader.intake.names import listed
from grader.integrations import Service
from grader.integrations.returning import Parcel, feedback_text
from grader.integrations.sources import Item, Source, SourceRequest
from grader.text import counted

T = TypeVar("T")


def download(folder: Path | None, items: list[Item], request: SourceRequest) -> Source | None:
    if folder and folder.name == "inbound" and not exchange.is_exchange(folder):
        folder = folder.parent
    if not folder or not exchange.is_exchange(folder):
        return None
    found = _deposits(folder, request)
    senders = senders_of([(it.student, it.owner) for it in found], request)
    handins = (
        Handin(sender, it.read(), it.time, trusted=True, reference=_reference(it))
        for sender, it in zip(senders, found, strict=True)
    )
    return Source("the exchange", len(found), handins)


def names_of(request: SourceRequest) -> list[str]:
    """A release from before a rename still hands in under the set's old name."""
    name, former = request.problem_set.name, request.book.set_names().former
    return [name, *(old for old, now in former.items() if now == name)]


def this_term(request: SourceRequest, found: list[T], time: Callable[[T], datetime]) -> list[T]:
    began = term_start(request.book.db)
    kept = [it for it in found if time(it).timestamp() >= began]
    if old := len(found) - len(kept):
        request.tell(f"Passed over {counted(old, 'hand-in')} from an earlier term.")
    return kept


def _deposits(folder: Path, request: SourceRequest, asks: bool = False) -> list[exchange.Deposit]:
    found = exchange.hand_ins(folder, *names_of(request), asks=asks)
    return this_term(request, found, lambda it: it.time)


def senders_of(claims: list[tuple[str, str]], request: SourceRequest) -> list[str]:
    """From each (claimed name, owning account). Nobody may hand in under a classmate's name."""
    genuine = {(name, owner) for name, owner in claims if _is_genuine(name, owner)}
    with_account, personal = {name for name, _ in genuine}, {owner for _, owner in genuine}
    matcher = roster_matcher(request.book)
    senders, shared = [], set()
    for name, owner in claims:
        if (name, owner) in genuine:
            senders.append(name)
        elif name in with_account or owner in personal or matcher.match(owner, {}):
            senders.append(f"{name} (sent by {owner})")
            request.tell(f"The account `{owner}` handed in as `{name}`. That work is kept apart.")
        else:
            senders.append(name)
            shared.add(owner)
    if shared:
        accounts = listed(sorted(shared))
        request.tell(f"Hand-ins made by the account {accounts} go by the names that they claim.")
    return senders


def feedback(parcel: Parcel) -> Iterable[tuple[str, bytes]]:
    """Each student's goes under the secrets of their own hand-ins, which only they know."""
    book, folder = parcel.book, exchange.location(parcel.book.course)
    request = SourceRequest(book, parcel.problem_set, lambda text: None)
    found = _deposits(folder, request, asks=True)
    matcher, owners = roster_matcher(book), dict(book.db.run("SELECT name, student FROM senders"))
    secrets: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for it in found:
        if _is_genuine(it.student, it.owner):
            student = owners.get(it.student) or matcher.match(it.student, {}) or it.student
            secrets[student][it.student].append(it.secret)
    # Under a shared account anyone can claim a name, and only the work itself is proof.
    by_reference = {_reference(it): it for it in found}
    for grade in parcel.grades():
        student, attempt = grade.student.id, grade.attempt
        sent = attempt and owners[attempt.sender] == student and by_reference.get(attempt.reference)
        # Of two accounts that both seem to be the student's, one may be a namesake's.
        accounts = secrets[student]
        sure = [
            it
            for name in accounts
            if len(accounts) == 1 or name == student
            for it in accounts[name]
        ]
        if theirs := sure or ([sent.secret] if sent else []):
            texts = {".txt": feedback_text(grade), ".html": parcel.page(grade)}
            exchange.leave_feedback(folder, theirs, texts)
            parcel.reached.add(student)
        else:
            cause = "Not returned: they must run `grade status` once, and then you run this again"
            parcel.notices.add(cause, student)
    return ()


def _reference(deposit: exchange.Deposit) -> str:
    return deposit.path.name[-20:]


def _is_genuine(name: str, owner: str) -> bool:
    """The Littlest JupyterHub names its accounts `jupyter-NAME`."""
    return owner in (name, f"jupyter-{name}")


SERVICE = Service(download, feedback=feedback)
