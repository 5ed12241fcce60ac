"""What `wait` tells an agent that is already open. It has read the skill, so it needs less than a seat."""

from ..format.model import Proposal
from ..format.names import fold
from . import order, prompts, quoting, review_prompts, sight
from .quoting import joined, tagged
from .snapshot import Snapshot


def seen_count(d: Snapshot, name: str) -> int:
    """What `say --seen` is to be given, once `news` has been read."""
    return len(d.messages) if order.owes_intro(d, name) else sight.messages_seen(d, name)


def news(d: Snapshot, name: str) -> str:
    """All that `name` may see and has not been shown."""
    seen, since = sight.seen_by(d, name), _first_unread(d, name)
    if order.owes_intro(d, name):
        background = tagged("background", d.background) if d.background else ""
        subject = [_where_the_diff_is(d), background, review_prompts.inherited(d), quoting.document(d)]
        return joined(f"The question: {d.topic}", *subject, quoting.transcript(seen))
    read_before = {message.round or 0 for message in d.messages[:since]}
    own = {proposal.round for proposal in quoting.on_the_table(seen) if fold(proposal.speaker) == fold(name)}
    new_texts = "" if d.over else quoting.texts_on_the_table(seen, read_before | own)
    return joined(quoting.transcript(seen, since, leave_out=name), new_texts)


def _where_the_diff_is(d: Snapshot) -> str:
    """An open agent reads it with its own tools. It may run these words, so they hold only a commit's name."""
    base = d.settings.diff
    if not (base and base.isascii() and base.isalnum()):
        return ""
    return f"The change is what `git diff {base[:12]}` shows, and the untracked files that git does not ignore."


def _first_unread(d: Snapshot, name: str) -> int:
    """Its Intro and its opening were written blind, so what came before them may be new to it."""
    latest = d.last_spoke.get(fold(name))
    if latest is None or d.messages[latest].kind == "intro":
        return 0
    saw, first = d.messages[latest].saw, latest
    if saw is None:
        return latest + 1
    while first > 0 and (d.messages[first - 1].round or 0) > saw:
        first -= 1
    return first


def text_to_edit(d: Snapshot, name: str) -> Proposal | None:
    """The latest text on the table, of which `wait` offers a copy."""
    if order.owes_intro(d, name):
        return None
    offered = [proposal for proposal in quoting.on_the_table(sight.seen_by(d, name)) if proposal.text is not None]
    return offered[-1] if offered else None


def task(d: Snapshot, name: str) -> str:
    if order.owes_intro(d, name):
        return prompts.intro_task(d)
    seen, number = sight.seen_by(d, name), d.round + 1
    sentences = [f"Write Round {number} of {d.limit}, {d.words} words at most."]
    if sight.writes_opening(d, name):
        sentences.append("It is your opening, so the others' are held back until you have given your own best answer.")
    if number >= prompts.SYNTHESIS_FROM:
        sentences.append("If you cannot accept, offer a synthesis or narrow the question.")
    if perspective := prompts.perspective(d, name):
        sentences.append(f"Your perspective: {perspective}")
    sentences.append(f"Proposals: {_offered(seen) or 'none yet'}.")
    if seen.round and text_to_edit(d, name) and not d.settings.review:
        sentences.append(prompts.DISPUTED_POINT)
    if d.settings.options:
        ending = "End with one of: " + ", ".join(f"`Proposal: {option}`" for option in d.settings.options) + "."
    else:
        ending = "End with `Proposal: SENTENCE`, `Accepts: Round N`, `Deadlock: POINTS` or none."
    advice = [prompts.second_look(d, name), prompts.absent_objections(d, name), review_prompts.form(d)]
    if asking := prompts.asking_why(d):  # it remembers, and each further word stays in its context
        advice.append("Give a Proposal its <why>." if prompts.has_had_a_round(d, name) else asking)
    return "\n".join(filter(None, [" ".join(sentences), *advice, ending]))


def _offered(seen: Snapshot) -> str:
    backers = {id(standing.proposal): ", ".join(standing.backers) for standing in seen.standing}
    proposals = quoting.on_the_table(seen)
    return ", ".join(f"Round {each.round} (backed by {backers.get(id(each), 'nobody yet')})" for each in proposals)
