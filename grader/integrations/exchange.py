"""Collect from our own exchange, a folder on a machine that the class shares."""

from pathlib import Path

from grader import exchange
from grader.gradebook import Handin
from grader.gradebook.people import roster_matcher
from grader.intake.names import listed
from grader.integrations import Service
from grader.integrations.folder import Item, Request, Source


def download(folder: Path | None, items: list[Item], request: Request) -> Source | None:
    if folder and folder.name == "inbound" and not exchange.is_exchange(folder):
        folder = folder.parent
    if not folder or not exchange.is_exchange(folder):
        return None
    found = exchange.hand_ins(folder, request.problem_set.name)
    senders = senders_of([(it.student, it.owner) for it in found], request)
    handins = (
        Handin(sender, it.read(), it.time, trusted=True, reference=it.path.name[-20:])
        for sender, it in zip(senders, found, strict=True)
    )
    return Source("the exchange", len(found), handins)


def senders_of(claims: list[tuple[str, str]], request: Request) -> list[str]:
    """From each (claimed name, owning account). Nobody may hand in under a classmate's name."""
    # The Littlest JupyterHub names its accounts `jupyter-NAME`.
    genuine = {(name, owner) for name, owner in claims if owner in (name, f"jupyter-{name}")}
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


SERVICE = Service(download)
