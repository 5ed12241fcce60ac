"""Secret values inside files and messages."""

import base64
import json
import random
import string
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_discussion.errors import InputError
from agent_discussion.project import tools
from agent_discussion.project.gate import Gate
from agent_discussion.project.masks import Masks
from agent_discussion.project.tools import Project

from .projects import KEY_BODY, PRIVATE_KEY, Run, put

RANDOM = "Zx81Qw7Lp0Mn3Bv6Ct9Rk2Hs5Dg4Fj7Ya1Ue"
# Put together here, so that no scanner takes this file for a leak.
TOKENS = [
    *(start + RANDOM for start in ("sk-", "sk-ant-api03-", "sk-proj-", "ghp_", "github_pat_", "glpat-", "AIza")),
    *(start + RANDOM for start in ("xoxb-1234-", "sk_live_", "npm_", "hf_", "AGE-SECRET-KEY-1")),
    "AKIA" + RANDOM[:16].upper(),
    f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
    base64.b64encode(PRIVATE_KEY.encode()).decode(),
]
KEYS = {
    "a file": PRIVATE_KEY,
    "windows line ends": PRIVATE_KEY.replace("\n", "\r\n"),
    "json": json.dumps({"private_key": PRIVATE_KEY}),
    "yaml": "key: |\n  " + PRIVATE_KEY.replace("\n", "\n  "),
    "one line": PRIVATE_KEY.replace("\n", " "),
    "code": " +\n".join(f'"{line}\\n"' for line in PRIVATE_KEY.splitlines()),
    "quoted with line numbers": "\n".join(f"{n}: {line}" for n, line in enumerate(PRIVATE_KEY.splitlines())),
    "cut short": PRIVATE_KEY.partition("-----END")[0],
    "openssh": PRIVATE_KEY.replace("PRIVATE", "OPENSSH PRIVATE"),
    "pgp": PRIVATE_KEY.replace("PRIVATE KEY-----\nM", "PGP PRIVATE KEY BLOCK-----\nVersion: 2\n\nM"),
    "putty": f"Private-Lines: 4\n{KEY_BODY}\nPrivate-MAC: 00",
}


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:10])
def test_a_token_of_a_known_form_is_masked(token):
    assert Masks().apply(f'It is "{token}", 即{token}。') == 'It is "[redacted]", 即[redacted]。'


@pytest.mark.parametrize("text", KEYS.values(), ids=KEYS)
def test_a_private_key_is_masked_however_it_is_stored_and_lines_keep_their_numbers(text):
    masked = Masks().apply(text)
    assert [line for line in KEY_BODY.split() if line[:6] in masked] == []
    assert masked.count("\n") == text.count("\n")
    assert Masks().apply(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "postgres://app:{}@db.internal:5432/orders",
        "redis://:{}@cache",
        "(https://ann@example.com:{}@git.acme.io/x.git)",
        "jdbc:postgresql://db/orders?user=app&password={}&ssl=true",
    ],
)
@pytest.mark.parametrize("password", ["hunter2", "p@ss:w#rd!", "837261", "aB(3kd92Ls)xQ", "Grüße!9"])
def test_only_the_password_of_a_url_is_masked(text, password):
    assert Masks().apply(text.format(password)) == text.format("[redacted]")


@pytest.mark.parametrize(
    "text",
    [
        "Use sk-learn-compatible-estimators-everywhere and task-" + RANDOM,
        "See http://localhost:3000/@ann, http://localhost:8080?to=ann@example.com and ssh://git@example.com:22/x",
        "postgres://app:${DB_PASSWORD}@db, postgres://app:<password>@db, postgres://user:password@db",
        "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----",
        'if text.startswith("-----BEGIN PRIVATE KEY-----") and text.endswith("-----END PRIVATE KEY-----"):',
        'add("-----BEGIN PRIVATE KEY-----\\n")\nwrapBase64Lines(pair.secret)\nadd("-----END PRIVATE KEY-----")',
        PRIVATE_KEY.replace("PRIVATE KEY", "CERTIFICATE"),
        "Commit 819158d0b0dc41b5dce02369180e60945f1c819158 sets npm_config_registry and hf_hub_download.",
        "postgres://%v:%v@%v/db postgres://app:$dbPassword@db amqp://guest:guest@localhost",
        "mysql://app:$PGPASSWORD@db.acme.io mysql://app:#{pw}@db.acme.io mysql://app:your_password@db.acme.io",
        "mysql://shop_dev:shop_dev@db.acme.io mysql://app:secret123@db https://ann:s3cr3t@example.com",
        "curl x?user=a&password=$(cat pw.txt) x?password=%s x?password=1234 x?password=${env.PW}",
        ".sk-circleFadeDelayAnimation sk-ant-your-key-goes-here-please sk-proj-YOUR_OPENAI_API_KEY_HERE",
        "AKIAIOSFODNN7EXAMPLE ghp_" + "x" * 36 + " sk-1234567890abcdefghijklmnop https://" + "0" * 32 + "@sentry.io/1",
    ],
)
def test_what_only_resembles_a_secret_is_left_alone(text):
    assert Masks().apply(text) == Masks().apply_known(text) == text


@pytest.mark.parametrize(
    ("form", "letters", "length"),
    [
        ("ghp_{}", string.ascii_letters + string.digits, 36),
        ("sk_live_{}", string.ascii_letters + string.digits, 24),
        ("AIza{}", string.ascii_letters + string.digits + "-_", 35),
        ("hf_{}", string.ascii_letters, 34),
        ("AKIA{}", string.ascii_uppercase + "234567", 16),
        ("sk-{}", "0123456789abcdef", 32),
        ("https://{}@o1.ingest.sentry.io/2", "0123456789abcdef", 32),
        ("postgres://app:{}@localhost", string.ascii_letters + string.digits, 32),
    ],
)
def test_no_generated_key_passes_for_a_likeness_even_in_a_reply(form, letters, length):
    generator = random.Random(1)
    keys = ["".join(generator.choices(letters, k=length)) for _ in range(500)]
    assert [key for key in keys if key in Masks().apply_known(form.format(key))] == []


def test_a_seats_example_is_kept_while_a_value_that_we_know_is_masked():
    masked = Masks(["hunter2!x9"]).apply_known("mysql://app:s3cr3t!@db.acme.io, mysql://app:hunter2!x9@db")
    assert masked == "mysql://app:s3cr3t!@db.acme.io, mysql://app:[redacted]@db"


def test_a_password_of_plain_words_does_not_garble_longer_names(tmp_path):
    put(tmp_path, {".env": "POSTGRES_PASSWORD=myapp_dev\nOTHER_PASSWORD=hunter2!x9\n"})
    masks, names = Masks.of(tmp_path), "myapp_development test_myapp_dev myapp_dev_2"
    assert masks.apply(names) == names
    assert (
        masks.apply(r"myapp_dev, -pmyapp_dev \nmyapp_dev ahunter2!x9b")
        == r"[redacted], -p[redacted] \n[redacted] a[redacted]b"
    )


def test_a_password_of_digits_does_not_garble_longer_numbers():
    masks, numbers = Masks(["12345678"]), "0123456789 123456789 912345678"
    assert masks.apply(f"{numbers} pin12345678") == f"{numbers} pin[redacted]"
    assert masks.apply("12345678") == "[redacted]"


def test_a_password_that_is_also_the_databases_name_does_not_hide_that_name(tmp_path):
    put(tmp_path, {".env": "POSTGRES_DB=myapp_dev\nPOSTGRES_PASSWORD=myapp_dev\n"})
    assert Masks.of(tmp_path).apply("database: myapp_dev") == "database: myapp_dev"


def test_a_weak_password_that_the_project_really_uses_is_masked_in_its_address(tmp_path):
    put(tmp_path, {".env": "URL=mysql://app:swordfish@db.acme.io/x\nDEV=mysql://app:dolphins@localhost\n"})
    masked = Masks.of(tmp_path).apply("swordfish, mysql://app:swordfish@db.acme.io/x, mysql://app:dolphins@localhost")
    assert masked == "swordfish, mysql://app:[redacted]/x, mysql://app:dolphins@localhost"


def test_a_document_may_hold_dummies_and_its_real_secrets_are_listed_together(tmp_path):
    dummies = "postgres://postgres:postgres@localhost\nAKIAIOSFODNN7EXAMPLE\nsk-ant-your-key-goes-here-please"
    put(tmp_path, {"plan.md": dummies, "leaky.md": f"{TOKENS[0]}\n{dummies}\n{TOKENS[1]} {TOKENS[2]}\n"})
    assert Run(tmp_path, document="plan.md").access.subject.document.text == dummies
    with pytest.raises(InputError, match="on line 1, line 5, and"):
        Run(tmp_path, document="leaky.md")


def test_an_env_file_deep_in_a_large_project_counts(tmp_path):
    put(tmp_path, {".git/HEAD": "", "services/api/.env": "DB_PW=hunter2!x9"})
    for number in range(1_100):
        (tmp_path / f"package{number}").mkdir()
    assert Masks.of(tmp_path).apply("hunter2!x9") == "[redacted]"


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("DB_PASSWORD", "hunter2!x9", True),
        ("MYSQL_PWD", "open_sesame", True),
        ("DB_PW", "hunter2!x9", True),
        ("PGPASSWORD", "hunter2!x9", True),
        ("SECRET_KEY_BASE", "0123456789abcdef", True),
        ("SIGNING_KEY_2", "0123456789abcdef", True),
        ("API_KEY_STAGING", RANDOM, True),
        ("TOKEN_ISSUER", "keycloak-admin", False),
        ("KMS_KEY_REGION", "us-east-1", False),
        ("SORT_KEY", "created_at", False),
        ("MONKEY", "curious-george-1", False),
        ("POSTGRES_PASSWORD", "postgres", False),
        ("TLS_KEY", "certs/server.key", False),
        ("OLDPWD", "/no/such/folder", False),
    ],
)
@pytest.mark.parametrize("where", ["environment", ".env"])
def test_a_variable_is_secret_by_the_end_of_its_name(tmp_path, monkeypatch, name, value, is_secret, where):
    if where == "environment":
        monkeypatch.setenv(name, value)
    else:
        put(tmp_path, {".env": f"{name}={value}\n"})
    assert Masks.of(tmp_path).apply(f"Move to {value}.") == f"Move to {'[redacted]' if is_secret else value}."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", [".env", ".env.production", ".envrc", "app/.env", "services/api/prod.env"])
@pytest.mark.parametrize("cwd", [".", "app"])
def test_every_env_file_of_the_project_counts_however_it_was_saved(tmp_path, name, encoding, cwd):
    text = 'export A_TOKEN="first secret 1" # ours\r\nuse flake .\r\nURL=mysql://app:second-secret@db\r\n'
    put(tmp_path, {name: text.encode(encoding), ".git/HEAD": "", "app/a.py": ""})
    assert Masks.of(tmp_path / cwd).apply("first secret 1, second-secret") == "[redacted], [redacted]"


def test_a_templates_placeholders_are_no_secrets_but_a_key_left_in_it_is(tmp_path):
    put(tmp_path, {".env.example": f"API_KEY=your-api-key-here\nOTHER_KEY={RANDOM}\n"})
    assert Masks.of(tmp_path).apply(f"your-api-key-here {RANDOM}") == "your-api-key-here [redacted]"


def test_a_key_under_an_ordinary_name_reaches_no_seat(tmp_path):
    put(tmp_path, {"deploy.txt": PRIVATE_KEY + "after\n", "a.py": 'pw = "hunter2!x9"', ".env": "A_PWD=hunter2!x9"})
    run = Run(tmp_path, context=["."])
    seen = [run.prompt, run.call("search_files", text="."), run.call("read_file", path="a.py")]
    seen.append(run.call("read_file", path="deploy.txt", line=3))
    assert [text for text in seen if "c2VjcmV0" in text or "hunter" in text] == []
    assert seen[-1].endswith("7: after")


@pytest.mark.parametrize("guess", ["hunter", 'pw = "h', r"pw = \"(?=h)", "c2VjcmV0", "^MIIE"])
def test_a_search_cannot_confirm_a_guess_at_a_masked_value(tmp_path, guess):
    put(tmp_path, {"deploy.txt": PRIVATE_KEY, "a.py": 'pw = "hunter2!x9"', ".env": "A_PWD=hunter2!x9"})
    assert Run(tmp_path).call("search_files", text=guess) == "Nothing found."


@pytest.mark.parametrize("few_files", [1, 1000])
@pytest.mark.parametrize("form", ["{}|redacted", "{}|dact", r'= "({}|\[)', '= "({}|.)', "{}|^$"])
def test_a_search_answers_a_right_guess_as_it_does_a_wrong_one(tmp_path, monkeypatch, form, few_files):
    monkeypatch.setattr(tools, "_FEW_FILES", few_files)
    put(tmp_path, {"a.py": 'pw = "hunter2!x9"\n' + PRIVATE_KEY, ".env": "A_PWD=hunter2!x9"})
    right, wrong = (Run(tmp_path).call("search_files", text=form.format(guess)) for guess in ("hunt", "hint"))
    assert right == wrong != "Nothing found."


def test_a_tool_server_masks_our_variables_without_having_them_or_being_told_them(tmp_path, monkeypatch):
    put(tmp_path, {"a.py": "hunter2!x9 hunter3!x9"})
    monkeypatch.setenv("DB_PASSWORD", "hunter2!x9")
    sent = Gate(tmp_path).to_json()
    monkeypatch.delenv("DB_PASSWORD")
    assert "hunter" not in sent
    assert Project(Gate.from_json(sent)).call("read_file", {"path": "a.py"}) == "1: [redacted] hunter3!x9"


SECRET_TEXTS = [*TOKENS, *KEYS.values(), f"a://u:p@{RANDOM}@h", f"?password={RANDOM}", f"https://{RANDOM}@h"]
SECRET_TEXTS += [f"aws_secret_access_key = {RANDOM}abcd", "myapp_dev", "myapp_development"]


@given(st.lists(st.sampled_from([*SECRET_TEXTS, "open sesame 1", "open", "so"]), max_size=3), st.data())
def test_a_stream_shows_no_part_of_a_secret_wherever_it_is_cut(parts, data):
    masks, text = Masks(["open sesame 1", "myapp_dev"]), " and ".join(parts)
    stream, size = masks.stream(), data.draw(st.integers(1, 40))
    shown = "".join(stream.add(text[start : start + size]) for start in range(0, len(text), size)) + stream.finish()
    assert shown == masks.apply_known(text)


def test_ordinary_words_are_streamed_at_once():
    stream = Masks(["hunter2!x9"]).stream()
    pieces = ["Our users", " want", " 更快", " queues."]
    assert [stream.add(piece) for piece in pieces] == pieces


@pytest.mark.parametrize("piece", ["://a:", "-eyJ", "-sk-", "-----BEGIN PRIVATE KEY-----\n", "a", "?password="])
def test_no_text_makes_the_masks_slow(piece):
    started = time.process_time()
    Masks().apply(piece * (256_000 // len(piece)))
    assert time.process_time() - started < 3
