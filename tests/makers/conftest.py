"""These tests run the makers' real programs. Run `install` once, and then pytest under `isolated`."""

import os
import shutil
import socket
from pathlib import Path
from unittest import mock

import pytest

from .standin import StandIn
from .world import MAKERS, World, maker_module

TOOLS = Path(__file__).parents[2] / ".tools"


def require(*programs):
    """Skip, or with REQUIRE_MAKERS=1 fail, unless these programs are installed and can reach nobody."""
    give_up = pytest.fail if os.environ.get("REQUIRE_MAKERS") == "1" else pytest.skip
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        give_up("the makers' programs must not reach the network: run this under tests/makers/isolated")
    for program in programs:
        if not shutil.which(program):
            give_up(f"{program} is not installed: run tests/makers/install")


@pytest.fixture
def standin():
    with StandIn() as server:
        yield server


@pytest.fixture
def world(tmp_path, standin):
    return World(tmp_path.resolve(), standin)


@pytest.fixture
def use(world):
    """Call with makers' names, to set them up in `world` and make its variables the only ones of this process.

    `release` may also be `oldest` or `too-old`, for claude and codex. Without a key, the test must log them in.
    """

    def use(*makers, release="newest", with_key=True):
        require(*makers)
        if release != "newest":
            folder = TOOLS / release / "node_modules" / ".bin"
            require(*(str(folder / maker) for maker in makers))
            world.env["PATH"] = f"{folder}{os.pathsep}{world.env['PATH']}"
        if with_key:
            world.set_up(*makers)
        os.environ.clear()
        os.environ.update(world.env)

    with mock.patch.dict(os.environ):
        yield use


@pytest.fixture(params=MAKERS)
def name(request):
    """Each maker in turn. Parametrize `name` to choose some."""
    return request.param


@pytest.fixture
def maker(name, use):
    """The module of the maker `name`, set up in a clean home."""
    use(name)
    return maker_module(name)
