"""The chat drivers on a real llama-server, with a model that is written here: it calls one tool, or says "Yes."."""

import itertools
import re
import subprocess

import pytest

from agent_discussion.drivers.by_name.openai import OpenAI
from agent_discussion.drivers.chat.responses import Responses
from agent_discussion.errors import InputError, SeatError

from .conftest import require
from .seats import ask_once, seat

KEY = "the-servers-key"
CALL = '<tool_call>\n{"name": "read_file", "arguments": {"path": "queue.py"}}\n</tool_call>'
# The model sees only the last token. This ends a prompt with ":", which makes it call, until a tool's result holds the
# file's line. From then on it ends with a line feed, which makes it say "Yes.".
TEMPLATE_WITH_TOOLS = """\
{%- if tools %}{{ '<|system|>\\n' + (tools | tojson) + '\\n' }}{% endif %}
{%- for message in messages %}
    {{- '<|' + message.role + '|>\\n' + (message.content or '') }}
    {%- for call in message.tool_calls or [] %}
        {{- '<tool_call>\\n{"name": "' + call.function.name + '", "arguments": ' }}
        {{- (call.function.arguments | tojson) + '}\\n</tool_call>' }}
    {%- endfor %}
    {{- '</s>' }}
{%- endfor %}
{%- if add_generation_prompt %}
    {{- '<|assistant|>\\n' }}
    {%- if tools and not (messages[-1].role == 'tool' and 'RETRIES = 7' in messages[-1].content) %}:{% endif %}
{%- endif %}"""
WITH_TOOLS = ["--chat-template", TEMPLATE_WITH_TOOLS]


def write_model(path):
    """With its one layer all zeros, the model is a table from each token to the next."""
    import gguf
    import numpy as np

    tokens, width = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), CALL], 288
    table = np.zeros((len(tokens), width), np.float32)
    says_yes, calls = [*(3 + byte for byte in b"\nYes."), 2], [3 + ord(":"), tokens.index(CALL), 2]
    for this, following in [*itertools.pairwise(says_yes), *itertools.pairwise(calls)]:
        table[following, this] = 10
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(4096)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(width)
    writer.add_block_count(1)
    writer.add_head_count(9)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    kinds = gguf.TokenType
    writer.add_token_types([kinds.UNKNOWN, *[kinds.CONTROL] * 2, *[kinds.BYTE] * 256, kinds.USER_DEFINED])
    writer.add_tensor("token_embd.weight", np.eye(len(tokens), width, dtype=np.float32))
    writer.add_tensor("output.weight", table)
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{name}.weight", np.ones(width, np.float32))
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        writer.add_tensor(f"blk.0.{name}.weight", np.zeros((width, width), np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture
def llama(request, tmp_path, monkeypatch):
    require("llama-server")
    write_model(tmp_path / "yes.gguf")
    command = ["llama-server", "-m", tmp_path / "yes.gguf", "--port", "0", "--api-key", KEY, "--threads", "1"]
    flags = getattr(request, "param", [])
    with subprocess.Popen([*command, *flags], stderr=subprocess.PIPE, text=True, errors="replace") as server:
        try:
            url = next(found[1] for line in server.stderr if (found := re.search(r"listening on (http\S+)", line)))
            monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
            monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
            monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
            monkeypatch.setenv("OPENAI_API_KEY", KEY)
            yield url
        finally:
            server.kill()


def failure_of(world, prompt="Well?"):
    with pytest.raises(SeatError) as failure:
        ask_once(seat("openai", world, "yes"), prompt)
    assert not failure.value.passing
    return str(failure.value)


def test_a_reply_is_streamed_and_its_tokens_are_counted(llama, world):
    shown = []
    reply = ask_once(seat("openai", world, "yes"), "Well?", shown.append)
    assert reply.text == "".join(shown) == "Yes." and len(shown) > 1
    assert reply.usage.input_tokens > reply.usage.output_tokens >= 4


def test_too_long_a_prompt_is_an_error_and_is_not_cut(llama, world):
    assert "context size" in failure_of(world, "word " * 2000)


def test_a_wrong_key_stops_at_once(llama, world, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "another-key")
    assert "401" in failure_of(world)


@pytest.mark.parametrize("llama", [["--predict", "2"]], indirect=True)
def test_a_reply_stopped_at_the_token_limit_is_not_taken_for_whole(llama, world):
    assert "token limit" in failure_of(world)


@pytest.mark.parametrize("llama", [WITH_TOOLS], indirect=True, ids=["tools"])
@pytest.mark.parametrize("api", ["completions", "messages", "responses"])
def test_a_seat_reads_a_file(llama, world, monkeypatch, api):
    (world.project / "queue.py").write_text("RETRIES = 7\n")
    if api == "responses":
        monkeypatch.setattr(OpenAI, "_first_exchange_kind", lambda _: Responses)
    looked_at = []
    driver = seat("anthropic" if api == "messages" else "openai", world, "yes", show_read=looked_at.append)
    assert ask_once(driver).text == "Yes."
    assert looked_at == ["queue.py"]


def test_a_model_whose_template_has_no_tools_is_said_to_have_none(llama, world):
    notices = []
    driver = seat("openai", world, "yes", notice=notices.append)
    assert ask_once(driver).text == "Yes."
    assert not driver.reads and "has no tools" in notices[-1]


def test_another_model_than_the_loaded_one_is_refused(llama, world):
    with pytest.raises(InputError, match=r"no model 'gpt-5'.*yes\.gguf"):
        ask_once(seat("openai", world, "gpt-5"))
