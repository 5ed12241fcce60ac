"""The JSON schema of `status --json`. To publish it: python -m agent_discussion.views.schema"""

import json

from pydantic import TypeAdapter

from ..format.model import Discussion
from ..roundtable.history import Roundtable


def schema() -> dict[str, object]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "agent-discussion status --json",
        "description": "A discussion or a roundtable; `kind` says which. Later versions may add keys.",
        **TypeAdapter(Discussion | Roundtable).json_schema(mode="serialization"),
    }


if __name__ == "__main__":
    print(json.dumps(schema(), indent=2))
