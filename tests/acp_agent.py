"""A small ACP agent. The last line of each prompt is a JSON list of the steps that it takes."""

import json
import os
import subprocess
import sys

OPTIONS = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]
CHOICES = {"model": ("model", ["small", "large", "retired"]), "thinking": ("thought_level", ["low", "high"])}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive():
    return json.loads(sys.stdin.readline() or sys.exit())


class Session:
    def __init__(self, name, params):
        self.name, self.params, self.prompts = name, params, []
        self.selected = {"model": "small", "thinking": "low"}

    def options(self):
        return [
            {
                "id": name,
                "category": category,
                "currentValue": self.selected[name],
                "options": [{"value": value} for value in values],
            }
            for name, (category, values) in CHOICES.items()
        ]

    def update(self, **update):
        send(method="session/update", params={"sessionId": self.name, "update": update})

    def say(self, text, times=1):
        for _ in range(times):
            self.update(sessionUpdate="agent_message_chunk", content={"type": "text", "text": text})

    def describe(self):
        state = {"pid": os.getpid(), "argv": sys.argv[1:], "prompts": self.prompts, "selected": self.selected}
        self.say(json.dumps(state | self.params))

    def request(self, method, **params):
        send(id="ours", method=method, params={"sessionId": self.name, **params})
        self.say(json.dumps(receive()))

    def ask(self, **call):
        self.request("session/request_permission", toolCall={"toolCallId": "1", **call}, options=OPTIONS)

    def use(self, name, arguments):
        [server] = self.params["mcpServers"]
        call = json.dumps({"id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}})
        answer = subprocess.check_output([server["command"], *server["args"]], input=call, text=True, env={})
        self.say(json.loads(answer)["result"]["content"][0]["text"])

    def think(self, obedient):
        self.say("Thinking")
        while receive().get("method") != "session/cancel" or not obedient:
            pass
        self.say("late words")
        return self.end(result={"stopReason": "cancelled"})

    def die(self):
        sys.exit("Out of memory")

    def end(self, **response):
        return response

    def prompt(self, text):
        self.prompts.append(text)
        for step, arguments in json.loads(text.splitlines()[-1]):
            if response := getattr(self, step)(**arguments):
                return response
        return {"result": {"stopReason": "end_turn"}}


def main():
    print("A banner that is not JSON")
    sessions = {}
    while True:
        match receive():
            case {"method": "initialize", "id": number}:
                send(
                    id=number, result={"protocolVersion": 1, "agentInfo": {"version": os.environ.get("AGENT_VERSION")}}
                )
            case {"method": "session/new", "id": number, "params": params}:
                sessions[str(number)] = Session(str(number), params)
                send(id=number, result={"sessionId": str(number), "configOptions": sessions[str(number)].options()})
            case {"method": "session/set_config_option", "id": number, "params": params}:
                session = sessions[params["sessionId"]]
                if params["value"] != "retired":  # which it lists, and silently does not use
                    session.selected[params["configId"]] = params["value"]
                send(id=number, result={"configOptions": session.options()})
            case {"method": "session/prompt", "id": number, "params": params}:
                send(id=number, **sessions[params["sessionId"]].prompt(params["prompt"][0]["text"]))


if __name__ == "__main__":
    main()
