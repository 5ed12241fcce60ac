"""Finished files for the views' tests, written by scripted speakers."""

import asyncio

from agent_discussion.roundtable.run import arun_roundtable

from .scripts import introduced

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


def agreed(file, words="It holds.", proposal="Use `WAL` mode."):
    discussion = introduced(file, "ada", "bo")
    discussion.say("ada", "Postgres scales.", propose="Move to Postgres.")
    discussion.note("No second server.")
    discussion.say("bo", words, propose=proposal, seen=4)
    discussion.say("ada", "The Note persuades me.", accept=2)
    return discussion


def deadlocked(file):
    discussion = introduced(file, "ada", "bo")
    discussion.say("ada", "Postgres scales.", propose="Move to Postgres.")
    discussion.say("bo", "SQLite is simple.", propose="Stay on SQLite.")
    discussion.say("ada", "Who pays for the server.", deadlock=True)
    return discussion


def at_the_table(request):
    if request.kind == "statement":
        return f"The load is too small to matter.\n\nPosition: {'oppose' if request.name == 'Skeptic' else 'support'}"
    if request.kind == "review":
        return 'I answer "too small to matter" and concede it.\n\nRanking: B, A, C, D'
    return (
        "## Verdict\nMove it, after measuring.\n## Consensus\nWrites collide.\n"
        "## Dissent worth weighing\nThe cost.\n## What would change the verdict\nA benchmark."
    )


def roundtable(file, speak=at_the_table):
    return asyncio.run(arun_roundtable(file, {"scripted": speak}, motion="We should move the queue", exact=True))
