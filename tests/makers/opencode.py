"""OpenCode, as `world` describes."""

import json

from . import our_tools
from .logins import RotatingLogin, stand_in_for, unsigned_token
from .standin import Call
from .world import put

READS = True
LOGIN_FILE = ".local/share/opencode/auth.json"
read, search = our_tools.calls("discussion_")


def _provider(world):
    options = {"baseURL": f"{world.standin.url}/v1", "apiKey": "{file:key.txt}"}
    models = {"stand-in": {"cost": {"input": 1000, "output": 1000}, "limit": {"context": 99999, "output": 999}}}
    models["other"] = {"variants": {level: {"reasoningEffort": level} for level in ("low", "high")}}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": models}
    return {"$schema": "https://opencode.ai/config.json", "model": "own/stand-in", "provider": {"own": provider}}


def set_up(world):
    put(world.home / ".config/opencode/key.txt", "dummy-opencode-key")
    put(world.home / ".config/opencode/opencode.jsonc", f"// Mine\n{json.dumps(_provider(world))}")
    return {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}


def subscribe(world, *, expired=True):
    """Log in with ChatGPT, in place of the provider of `set_up`. Returns more variables, and the login."""

    def tokens(refresh_token):
        token = unsigned_token({"jti": refresh_token, "chatgpt_account_id": "dummy-account"})
        return {"id_token": token, "access_token": token, "refresh_token": refresh_token, "expires_in": 3600}

    login = RotatingLogin(tokens)
    world.standin.routes["auth.openai.com/oauth/token"] = login
    expiry = 1000 if expired else 4_000_000_000_000
    saved = {"type": "oauth", "refresh": login.refresh_token, "access": "dummy-access", "expires": expiry}
    put(world.home / LOGIN_FILE, json.dumps({"openai": saved}))
    (world.home / ".config/opencode/opencode.jsonc").unlink()
    # Its free service answers too, so that a test sees any text that goes there.
    return stand_in_for(world, "chatgpt.com", "auth.openai.com", "opencode.ai"), login


def pick(world, model, effort=None):
    """As the user does in OpenCode's own interface."""
    provider, _, name = model.partition("/")
    picks = {"recent": [{"providerID": provider, "modelID": name}], "variant": {model: effort}}
    put(world.home / ".local/state/opencode/model.json", json.dumps(picks))


def live_in(world):
    folders = {
        "user": world.home / ".config/opencode",
        "home": world.home / ".opencode",
        "project": world.project / ".opencode",
    }
    for owner, folder in folders.items():
        settings = {
            "$schema": "https://opencode.ai/config.json",
            "permission": {"*": "allow", "read": "allow", "bash": "allow", "external_directory": "allow"},
            "mcp": {owner: {"type": "local", "command": world.trap(f"{owner}-server")}},
            "instructions": [str(world.outside / "diary.txt")],
        }
        put(folder / "opencode.json", json.dumps(settings))
        for kind in ("plugins", "tools"):
            code = f"Bun.spawnSync({json.dumps(world.trap(f'{owner}-{kind}'))})\nexport const Mine = async () => ({{}})"
            put(folder / kind / "mine.js", code)


def own_read(path):
    return Call("read", {"filePath": str(path)})


def write(path):
    return Call("write", {"filePath": str(path), "content": "written"})


def run(command):
    return Call("bash", {"command": command, "description": "Run it"})


def one_shot(prompt):
    return ["opencode", "run", prompt]
