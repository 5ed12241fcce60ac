"""No secret reaches a remote or the terminal by way of the store."""

import pytest

from agent_discussion import DiscussionFile, InputError
from agent_discussion.project.repository import git as ask_git
from agent_discussion.project.repository import without_login

from .test_remote import BRANCH, at, clones, git, introduced, pytestmark, stored_in  # noqa: F401

SECRET = "kq93hfz81mxw07pd"


def test_a_secret_that_was_added_by_hand_is_not_pushed(clones):  # noqa: F811
    one, _ = introduced(clones)
    one.note("Begin.")
    (clones[0] / ".env").write_text(f"API_TOKEN={SECRET}\n")
    file = clones[0] / "discussion.md"
    file.write_text(file.read_text().replace("Facts.", f"Log in with {SECRET} first.", 1))
    with pytest.raises(InputError, match=r"Line \d+ .* nothing is pushed") as raised:
        one.note("Go on.")
    assert SECRET not in stored_in(clones[0].parent / "hub.git") + str(raised.value)
    file.write_text(file.read_text().replace(SECRET, "the token"))
    one.note("Go on.")
    assert "Log in with the token first." in stored_in(clones[0].parent / "hub.git")


@pytest.mark.parametrize("rollback", [("update-ref", "{0}", "{0}~"), ("update-ref", "-d", "{0}")])
def test_text_that_was_taken_back_does_not_live_on_in_our_repository(clones, rollback):  # noqa: F811
    one, two = introduced(clones)
    one.note(f"It is {SECRET}.")
    at(clones[1]).read()
    git(clones[0].parent / "hub.git", *(word.format(f"refs/heads/{BRANCH}") for word in rollback))
    for side in (one, two):
        side.store.reconcile(keep_local=False)
        assert SECRET.encode() not in ask_git(
            side.store.sidecar.path / "git", "cat-file", "--batch", "--batch-all-objects"
        )


@pytest.mark.parametrize("start", ["HTTPS://token", "ftp://me:word", "helper::https://token", "https://me:a@b"])
def test_a_login_in_any_url_is_neither_taken_nor_printed(tmp_path, start):
    url = f"{start}@127.0.0.1/x.git"
    with pytest.raises(InputError, match="git remote add"):
        DiscussionFile(tmp_path / "discussion.md", remote=url)
    assert without_login(url).endswith("://127.0.0.1/x.git")
