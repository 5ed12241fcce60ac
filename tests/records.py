"""Finished files for the views' tests."""

import asyncio

from agent_discussion import DiscussionFile
from agent_discussion.discussion import rules, starting
from agent_discussion.format.model import EXTERNAL
from agent_discussion.format.settings import Settings
from agent_discussion.format.writer import now
from agent_discussion.project.document import document_from
from agent_discussion.roundtable.run import arun_roundtable

HOSTILE = """<script>document.title = 'ran'</script> <img src=http://127.0.0.1:9/a onerror="document.title = 'ran'">
![pixel](http://127.0.0.1:9/b) [click](javascript:alert(1)) <http://127.0.0.1:9/c>

<style>body { display: none }</style></article></main>

# A heading of mine

Another
---

[ref]: http://127.0.0.1:9/d

\x1b[2J\x1b]0;title\x07 &#8238; [bold red]markup[/] [/nothing] __init__.py `` `<b>` `` \\`<i>`

~~~
<!-- never closed"""

PLAN = """# Redelivery

## Steps

1. Add a lease table.
2. Make chords safe to replay.
3. Turn redelivery on for every queue.

## Risks

A worker may die while it holds `leases[task]`."""
FIRST_REVISION = PLAN.replace("for every queue", "for one queue first")
AGREED_PLAN = FIRST_REVISION + "\nLeases therefore expire after a minute."


def introduced(file, *everyone, intro="Facts from {}.", document=None, **settings):
    """A discussion in which everyone has given an Intro. Unless `in_turn` is false, it has no openings."""
    discussion, everyone = DiscussionFile(file), everyone or ("a", "b")
    seats, wanted = dict.fromkeys(everyone, EXTERNAL), Settings(**{"in_turn": True} | settings)
    discussion.store.append(
        lambda d: starting.join(d, seats, now(), topic="Which queue?", settings=wanted, document=document)
    )
    for name in everyone:
        post(discussion, name, intro.format(name))
    return discussion


def post(discussion, name, message, text=None, revises=None, seen=None):
    def decide(d):
        return rules.post(d, name, message, seen=seen or len(d.messages), proposed_text=text, revises=revises)

    discussion.store.append(decide)


def agreed(file, words="It holds.", proposal="Use `WAL` mode.", text=None):
    discussion = introduced(file, "ada", "bo")
    post(discussion, "ada", "Postgres scales.\n\nProposal: Move to Postgres.")
    discussion.note("No second server.")
    post(discussion, "bo", f"{words}\n\nProposal: {proposal}", text)
    post(discussion, "ada", "The Note persuades me.\n\nAccepts: Round 2")
    return discussion


def deadlocked(file, points="Who pays for the server.", text=None):
    discussion = introduced(file, "ada", "bo")
    post(discussion, "ada", "Postgres scales.\n\nProposal: Move to Postgres.")
    post(discussion, "bo", "SQLite is simple.\n\nProposal: Stay on SQLite.", text)
    post(discussion, "ada", f"Deadlock: {points}")
    return discussion


def on_a_plan(file, *everyone, data=None, path="plan.md", **settings):
    data = data or f"{PLAN}\n".encode()
    (file.parent / path).parent.mkdir(parents=True, exist_ok=True)
    (file.parent / path).write_bytes(data)
    return introduced(file, *everyone or ("ada", "bo"), document=document_from(data, path), **settings)


def revised_plan(file, **options):
    """The user's plan, revised twice and agreed, with a reservation and a question that nobody answered."""
    discussion = on_a_plan(file, commit="0123456789abcdef0123456789abcdef01234567", **options)
    post(discussion, "ada", "All at once is rash.\n\nProposal: Start with one queue.", FIRST_REVISION, 0)
    asking = "A dead worker blocks its task.\n\nQuestion for user: How long is the longest task?"
    post(discussion, "bo", f"{asking}\n\nProposal: One queue first, with expiring leases.", AGREED_PLAN, 1)
    post(discussion, "ada", "A slow task may still run twice.\n\nAccepts: Round 2")
    return discussion


def with_openings(file):
    """Three openings, a merge, and two acceptances side by side."""
    discussion = introduced(file, "ada", "bo", "cy", in_turn=False)
    for name in ("ada", "bo", "cy"):
        post(discussion, name, f"My own view.\n\nProposal: Do as {name} says.", seen=3)
    post(discussion, "ada", "Each has a point.\n\nProposal: Do all three.")
    for name in ("bo", "cy"):
        post(discussion, name, "Good.\n\nAccepts: Round 4", seen=7)
    return discussion


def reviewed(file, text="### 1. Must: Charged twice\n`billing/jobs.py:2`\nIt fails.", **settings):
    discussion = introduced(file, "ada", "bo", review=1, **settings)
    post(discussion, "ada", "I have read it.\n\nProposal: All is well.", text)
    post(discussion, "bo", "Accepts: Round 1")
    if not discussion.read().over:
        post(discussion, "ada", "Accepts: Round 1")
    return discussion


def at_the_table(request):
    if request.kind == "statement":
        return f"The load is too small to matter.\n\nPosition: {'oppose' if request.name == 'Skeptic' else 'support'}"
    if request.kind == "review":
        return 'I answer "too small to matter" and concede it.\n\nRanking: B, A, C, D'
    return (
        "## Verdict\nMove it, after measuring.\n## Consensus\nWrites collide.\n"
        "## Dissent worth weighing\nThe cost.\n## What would change the verdict\nA benchmark.\n\nOutcome: adopt"
    )


def roundtable(file, speak=at_the_table):
    return asyncio.run(arun_roundtable(file, {"scripted": speak}, motion="We should move the queue", exact=True))
