"""A relay through which any agent with a shell answers for a chat seat, and so has our tools and prompts.

`serve PORT` is a Chat Completions server on loopback. It puts each request into its seat's mailbox, a folder below
$RELAY_FOLDER, and waits for the answer to appear beside it. Those files are also the log. The other commands are the
agent's, and it begins with `take`.
"""

import contextlib
import json
import os
import re
import sys
import time
from pathlib import Path

FOLDER = Path(os.environ.get("RELAY_FOLDER", "mailboxes"))
COMMAND = os.environ.get("RELAY_COMMAND", f"python {__file__}")
# An agent's shell cuts what is much longer, and ends what takes much longer.
PAGE_CHARACTERS, LONGEST_WAIT = 27_000, 540
_WORTH_LEAVING_OUT = 1000
_CLOSING = f"""Answer with `{COMMAND} call {{seat}}` or `{COMMAND} reply {{seat}}`."""
_INSTRUCTIONS = """You are the model in seat {seat}. Requests for that seat are printed here. You answer in two ways.

1. To use the seat's tools, one or several at once. `@@call` begins a call, and `@@NAME` an argument, whose value
runs to the next line that begins with @@ and a name. Nothing is quoted or escaped.

{command} call {seat} <<'RELAY_END'
@@call some_tool
@@path src/app.py
@@call another_tool
@@text a value of
several lines
RELAY_END

2. To give the message that the request asks for, and nothing else:

{command} reply {seat} <<'RELAY_END'
your message
RELAY_END

Each prints the tools' results or the next request, which may take minutes. Run one at a time, in the foreground.
Go on until one prints DONE.
"""


def until(condition, seconds=float("inf")):
    """What `condition` first gives, or None if that takes too long."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            return None
        time.sleep(0.2)
    return found


class Mailbox:
    """One seat's requests and answers, numbered from 1."""

    def __init__(self, seat):
        self.seat, self.folder = seat, FOLDER / seat

    def has(self, name):
        return (self.folder / f"{name}.json").exists()

    def get(self, name):
        return json.loads((self.folder / f"{name}.json").read_text())

    def put(self, name, **content):
        unfinished = self.folder / f"{name}.part"
        unfinished.write_text(json.dumps({"time": time.time(), **content}))
        unfinished.replace(self.folder / f"{name}.json")

    def open(self):
        self.folder.mkdir(parents=True)
        self.put("queued")

    def take(self):
        """False if another agent was first."""
        try:
            (self.folder / "taken.json").touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    @property
    def latest(self):
        return len(list(self.folder.glob("request-*.json")))

    @property
    def shown(self):
        """The number of the request that the agent has in front of it."""
        return self.get("shown")["number"] if self.has("shown") else 0

    def request(self, number):
        return self.get(f"request-{number}")["body"]


def free_seats():
    boxes = [Mailbox(path.parent.name) for path in FOLDER.glob("*/queued.json")]
    free = [box for box in boxes if not (box.has("taken") or box.has("ended"))]
    return sorted(free, key=lambda box: box.get("queued")["time"])


# The server


def mailbox_for(job, body):
    """By the model's name. Seats on one model are prompted to differ, so those go by the name in their prompt."""
    named = re.search(r"You are (\w+)", body["messages"][0]["content"])
    boxes = [Mailbox(f"{job}-{name}") for name in (body["model"], named and named[1])]
    return next((box for box in boxes if box.seat.replace("-", "").isalnum() and box.has("queued")), None)


def answer_to(box, body):
    """None if the seat has stopped waiting for it."""
    number = box.latest + 1
    box.put(f"request-{number}", body=body)
    until(lambda: box.has(f"answer-{number}") or box.has(f"request-{number + 1}") or box.has("ended"))
    return box.get(f"answer-{number}")["message"] if box.has(f"answer-{number}") else None


def serve(port):
    """A job's seats have the address http://127.0.0.1:PORT/JOB/v1."""
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            box = mailbox_for(self.path.split("/")[1], body)
            if box is None:
                self.send_error(404, "No such seat")
            elif message := answer_to(box, body):
                choice = {"delta": message, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
                with contextlib.suppress(ConnectionError):
                    self.send_response(200)
                    self.send_header("Content-Type", "text/event-stream")
                    self.end_headers()
                    self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n".encode())

        def do_GET(self):
            self.send_error(404, "No list of models")

    ThreadingHTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()


# What the agent is shown


def news(box, number):
    """The part of a request that the agent has not seen."""
    request = box.request(number)
    prompt, *later = request["messages"]
    if later:
        return tool_results(later)
    earlier = [box.request(each) for each in range(1, number) if box.has(f"answer-{each}")]
    tools = [json.dumps(tool["function"]) for tool in request.get("tools", [])]
    is_known = any(each.get("tools") == request.get("tools") for each in earlier)
    heading = "" if is_known else "\n".join(["=== THE SEAT'S TOOLS", *(tools or ["None."]), "", ""])
    unseen = without_seen_beginning(prompt["content"], [each["messages"][0]["content"] for each in earlier])
    return f"{heading}=== REQUEST\n{unseen}"


def tool_results(messages):
    calls = next(message["tool_calls"] for message in reversed(messages) if "tool_calls" in message)
    results = zip(calls, messages[-len(calls) :], strict=True)
    return "\n\n".join(
        f"=== RESULT {place}, of {call['function']['name']}\n{result['content']}"
        for place, (call, result) in enumerate(results, 1)
    )


def without_seen_beginning(prompt, earlier_prompts):
    """Only the beginning goes, because a text with gaps in it could not be edited."""
    breaks = [found.start() for found in re.finditer("\n\n", prompt)]
    seen = (end for end in reversed(breaks) if any(earlier.startswith(prompt[:end]) for earlier in earlier_prompts))
    end = next(seen, 0)
    if end < _WORTH_LEAVING_OUT:
        return prompt
    return f"[It begins as an earlier request did, and all of that still holds. It goes on:]{prompt[end:]}"


def pages_of(text):
    pages = []
    while len(text) > PAGE_CHARACTERS:
        end = text.rfind("\n", PAGE_CHARACTERS // 2, PAGE_CHARACTERS) + 1 or PAGE_CHARACTERS
        pages.append(text[:end])
        text = text[end:]
    return [*pages, text]


# The agent's commands


def take():
    box = next((box for box in free_seats() if box.take()), None)
    if box is None:
        print("No seat is free. DONE")
        return
    print(_INSTRUCTIONS.format(seat=box.seat, command=COMMAND), flush=True)
    wait(box.seat)


def wait(seat):
    box = Mailbox(seat)
    if not until(lambda: box.has("ended") or (box.latest and not box.has(f"answer-{box.latest}")), LONGEST_WAIT):
        print(f"STILL WAITING, run: {COMMAND} wait {seat}")
    elif box.has("ended"):
        print("DONE")
    else:
        number = box.latest
        box.put("shown", number=number, pages=pages_of(news(box, number)))
        more(seat, 1)


def more(seat, page=2):
    pages, page = Mailbox(seat).get("shown")["pages"], int(page)
    if not 1 <= page <= len(pages):
        sys.exit(f"The last page is {len(pages)}.")
    print(pages[page - 1])
    if page == len(pages):
        print(f"\n=== END. {_CLOSING.format(seat=seat)}")
    else:
        commands = "\n".join(f"{COMMAND} more {seat} {each}" for each in range(page + 1, len(pages) + 1))
        print(f"=== PAGE {page} OF {len(pages)}. Read the rest first, each in a shell call of its own:\n{commands}")


def call(seat):
    box = Mailbox(seat)
    tools = box.request(box.shown).get("tools", []) if box.shown else []
    schemas = {tool["function"]["name"]: tool["function"]["parameters"]["properties"] for tool in tools}
    calls = [
        {"id": f"call_{box.shown}_{place}", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for place, (name, arguments) in enumerate(parsed_calls(sys.stdin.read(), schemas))
    ]
    send(box, {"tool_calls": calls})


def parsed_calls(text, schemas):
    before, *fields = re.split(r"^@@(\w+)[ \t]*\n?", text, flags=re.MULTILINE)
    if before.strip() or fields[:1] != ["call"]:
        sys.exit("Nothing was sent. Begin with the line: @@call TOOL")
    calls = []
    for key, written in zip(fields[::2], fields[1::2], strict=True):
        value = written.rstrip("\n")
        if key == "call":
            if value.strip() not in schemas:
                sys.exit(f"Nothing was sent. After @@call comes only one of: {', '.join(schemas)}.")
            calls.append((value.strip(), {}))
            continue
        name, arguments = calls[-1]
        if schemas[name].get(key, {}).get("type") != "string":
            with contextlib.suppress(ValueError):  # the tool itself says what is wrong with it
                value = json.loads(value)
        arguments[key] = value
    return calls


def reply(seat):
    message = sys.stdin.read().strip()
    if not message:
        sys.exit("Nothing was sent. Give the message on standard input.")
    send(Mailbox(seat), {"content": message})


def send(box, message):
    if not box.shown or box.has(f"answer-{box.shown}"):
        sys.exit(f"Nothing was sent, because no request awaits an answer. Run: {COMMAND} wait {box.seat}")
    if box.latest > box.shown:
        print("That request was withdrawn meanwhile, so your answer was not used.")
    box.put(f"answer-{box.shown}", message=message)
    wait(box.seat)


if __name__ == "__main__":
    action, *given = sys.argv[1:] or [""]
    actions = {each.__name__: each for each in (serve, take, wait, more, call, reply)}
    if action not in actions or (action != "take" and not given):
        sys.exit("Usage: serve PORT | take | call SEAT | reply SEAT | wait SEAT | more SEAT PAGE")
    if action not in ("serve", "take") and not Mailbox(given[0]).has("taken"):
        sys.exit(f"No seat {given[0]} has been taken.")
    actions[action](*given)
