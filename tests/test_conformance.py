"""The specification's examples and the conformance cases."""

import json
import re

import pytest

from agent_discussion import Discussion, DiscussionFile, InputError, Roundtable, parse, read, run
from agent_discussion.discussion import review_rules
from agent_discussion.discussion.parser import Parser, snapshot_of

from .conftest import ROOT

PROTOCOL = ROOT / "protocol"
SPEC = (PROTOCOL / "SPEC.md").read_text("utf-8")
EXAMPLES = re.findall(r"^````markdown\n(.*?)^````\n\n```json\n(.*?)^```", SPEC, re.DOTALL | re.MULTILINE)
CASES = {
    path.stem: (path.read_bytes(), path.with_suffix(".json").read_text("utf-8")) for path in PROTOCOL.glob("cases/*.md")
}
CASES |= {f"spec-{number}": (text.encode(), reading) for number, (text, reading) in enumerate(EXAMPLES, 1)}
STORED = sorted(ROOT.glob("tests/stored/format-*/*.md"))
READABLE = sorted(name for name in CASES if not name.startswith("refused"))


def reading(data):
    d = parse(data)
    return (Roundtable.of(d) if d.kind == "roundtable" else d).model_dump(mode="json") | {
        "said": [f"{message.speaker} {message.kind}" for message in d.messages],
        "texts": [message.text for message in d.messages],
        "warned": [warning.line for warning in d.warnings],
        "verdict": review_rules.verdict(d).word if d.settings.review else None,
    }


def test_every_example_of_the_spec_is_run():
    assert len(EXAMPLES) == SPEC.count("````markdown") > 0


@pytest.mark.parametrize("name", sorted(CASES))
def test_a_file_is_not_misread(name):
    data, expected = CASES[name][0], json.loads(CASES[name][1])
    if "refused" in expected:
        with pytest.raises(InputError, match=expected["refused"]):
            parse(data)
    else:
        found = reading(data)
        assert {key: found[key] for key in expected} == expected


@pytest.mark.parametrize("name", READABLE)
def test_a_file_saved_on_windows_reads_the_same(name):
    data = CASES[name][0].removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    assert reading(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")) == reading(data)


@pytest.mark.parametrize("name", READABLE)
def test_a_file_that_arrives_byte_by_byte_reads_the_same(name):
    data, parser = CASES[name][0], Parser()
    head = data.index(b"\n", data.index(b"status")) + 1
    followed = parser.feed(data[:head])
    for position in range(head, len(data)):
        followed = parser.feed(data[position : position + 1])
    assert dict(followed) == dict(snapshot_of(data))


@pytest.mark.parametrize("name", READABLE)
def test_the_beginning_of_an_append_does_not_change_what_stands_above_it(name):
    d = snapshot_of(CASES[name][0])
    after = snapshot_of(CASES[name][0] + d.file_end.gap.encode())
    assert (after.state, after.turn, after.messages) == (d.state, d.turn, d.messages)


@pytest.mark.parametrize("name", READABLE)
def test_a_discussion_equals_its_own_json_read_back(name):
    d = parse(CASES[name][0])
    assert Discussion.model_validate_json(d.model_dump_json()) == d


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_file_that_a_release_stored_reads_as_it_did_then(path):
    then, now = json.loads(path.with_suffix(".json").read_text("utf-8")), reading(path.read_bytes())
    now["messages"] = [{key: message[key] for key in then["messages"][0]} for message in now["messages"]]
    assert {key: now[key] for key in then} == then


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_file_that_a_release_stored_can_be_carried_on_with_a_text(path, file):
    file.write_bytes(path.read_bytes())
    before = read(file)
    if before.over:
        DiscussionFile(file).reopen()

    def speak(request):
        with_texts = [number for number, proposal in request.discussion.backing.items() if proposal and proposal.text]
        return (
            f"Accepts: Round {with_texts[-1]}"
            if with_texts
            else "<proposal>\n1. Do it.\n</proposal>\nProposal: A plan."
        )

    d = run(file, dict.fromkeys(before.participants, speak))
    assert (d.agreed_text, d.settings.format, d.messages[: len(before.messages)]) == ("1. Do it.", 2, before.messages)
