"""The specification's examples and the conformance cases."""

import json
import re

import pytest

from agent_discussion import InputError, Roundtable, parse
from agent_discussion.discussion.parser import Parser, snapshot_of

from .conftest import ROOT

PROTOCOL = ROOT / "protocol"
SPEC = (PROTOCOL / "SPEC.md").read_text("utf-8")
EXAMPLES = re.findall(r"^````markdown\n(.*?)^````\n\n```json\n(.*?)^```", SPEC, re.DOTALL | re.MULTILINE)
CASES = {
    path.stem: (path.read_bytes(), path.with_suffix(".json").read_text("utf-8")) for path in PROTOCOL.glob("cases/*.md")
}
CASES |= {f"spec-{number}": (text.encode(), reading) for number, (text, reading) in enumerate(EXAMPLES, 1)}
READABLE = sorted(name for name in CASES if not name.startswith("refused"))


def reading(data):
    d = parse(data)
    return (Roundtable.of(d) if d.kind == "roundtable" else d).model_dump(mode="json") | {
        "said": [f"{message.speaker} {message.kind}" for message in d.messages],
        "texts": [message.text for message in d.messages],
        "warned": [warning.line for warning in d.warnings],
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
