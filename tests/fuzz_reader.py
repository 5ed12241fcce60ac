"""A coverage-guided fuzzer for the reader: `make fuzz`. What it finds belongs in protocol/cases."""

import sys

import atheris

with atheris.instrument_imports(include=["agent_discussion"]):
    from agent_discussion.discussion import rules, steering
    from agent_discussion.discussion.parser import Parser, snapshot_of
    from agent_discussion.errors import InputError, Refused
    from agent_discussion.roundtable.history import Roundtable


def check(data):
    data += b"." * (data[-1:] >= b"\x80")  # half a character is not read until the rest of it comes
    try:
        d = snapshot_of(data)
        parser = Parser()
        parser.feed(data[: len(data) * 2 // 3])
        followed = parser.feed(data[len(data) * 2 // 3 :])
    except InputError:
        return
    assert followed == d, "a follower reads it otherwise"
    if d.kind == "roundtable":
        Roundtable.of(d)
    if d.kind == "roundtable" or d.is_unstarted:
        return
    repaired = parser.feed((d.file_end.gap + rules.repair(d)).encode())
    assert not repaired.unfinished, "it cannot be repaired"
    try:
        noted = parser.feed((repaired.file_end.gap + steering.note(repaired, "```\nA note.\n```", "now")).encode())
    except (InputError, Refused):
        return
    assert noted.messages[-1].text == "```\nA note.\n```", "an append does not read back"
    assert (noted.state, len(noted.messages)) == (repaired.state, len(repaired.messages) + 1), "an append changed more"


atheris.Setup(sys.argv, check)
atheris.Fuzz()
