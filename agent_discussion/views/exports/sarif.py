"""A review's open findings as SARIF 2.1.0, which code hosts and editors show beside the code."""

import json
from pathlib import PureWindowsPath
from urllib.parse import quote

from ... import __version__
from ...discussion import review_rules
from ...format.escape import visible
from ...format.findings import Finding
from ...format.model import Discussion

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_RULES = {
    "must": ("error", "It has to change before the merge."),
    "disputed": ("error", "The reviewers differ on it."),
    "should": ("warning", "It is worth changing."),
}


def render(d: Discussion) -> str:
    rules = [
        {"id": name, "shortDescription": {"text": meaning}, "defaultConfiguration": {"level": level}}
        for name, (level, meaning) in _RULES.items()
    ]
    run = {
        "tool": {"driver": {"name": "agent-discussion", "version": __version__, "rules": rules}},
        # Or a review that came to nothing would look like one that found nothing.
        "invocations": [{"executionSuccessful": review_rules.is_agreed(d)}],
        "results": [_result(finding) for finding in d.findings if finding.is_open],
        "properties": {"pass": d.settings.review, "verdict": str(review_rules.verdict(d))},
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _result(finding: Finding) -> dict[str, object]:
    place: dict[str, object] = {"artifactLocation": {"uri": _uri(finding.path), "uriBaseId": "%SRCROOT%"}}
    if finding.line:
        place["region"] = {"startLine": finding.line}
    return {
        "ruleId": finding.level,
        "level": _RULES[finding.level][0],
        "message": {"text": _message(f"{finding.heading}\n\n{finding.body}".strip())},
        "locations": [{"physicalLocation": place}],
    }


def _uri(path: str | None) -> str:
    """Every result needs a place, so a finding with none in the repository gets its top."""
    spelled = PureWindowsPath(path or ".")  # which takes either slash
    return "." if spelled.anchor or ".." in spelled.parts else quote(spelled.as_posix(), errors="replace")


def _message(text: str) -> str:
    """Even in plain text, SARIF reads `{0}` as a placeholder and `[a](b)` as a link."""
    return visible(text).replace("{", "{{").replace("}", "}}").replace("](", "] (")
