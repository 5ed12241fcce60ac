"""Lets a person change a proposed text in their own editor."""

import asyncio
import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

from prompt_toolkit.application import in_terminal

from ... import shell
from ...errors import InputError
from ...format.model import MAX_MESSAGE_BYTES
from ...project.decoding import read_text

_USUAL_EDITOR = "notepad" if sys.platform == "win32" else "vi"


async def edited(text: str, suffix: str) -> str:
    """`text` as the person saved it. Raises `InputError` if the editor fails, and then keeps what it saved."""
    folder = Path(tempfile.mkdtemp(prefix="agent-discussion-"))
    path = folder / f"proposal{suffix}"
    given = f"{text}\n".encode(errors="replace") if text else b""
    path.write_bytes(given)
    try:
        await _run_editor(path)
        with path.open("rb") as saved:
            changed = read_text(saved, "The text", MAX_MESSAGE_BYTES, "The text is too long for one message.")
    except (InputError, OSError) as error:
        if path.is_file() and path.read_bytes() != given:
            raise InputError(f"{error} What you saved is in {path}.") from None
        shutil.rmtree(folder, ignore_errors=True)
        raise InputError(str(error)) from None
    shutil.rmtree(folder, ignore_errors=True)
    return changed.removesuffix("\n")


async def _run_editor(path: Path) -> None:
    command = os.environ.get("VISUAL") or os.environ.get("EDITOR") or _USUAL_EDITOR
    name, *arguments = shell.split(command) or [_USUAL_EDITOR]
    program = shell.find_program(name)
    if program is None:
        raise InputError(f"The editor `{name}` was not found. Name another in the variable EDITOR.")
    async with in_terminal():
        editor = await asyncio.create_subprocess_exec(program, *arguments, path)
        try:
            exit_code = await editor.wait()
        except asyncio.CancelledError:
            with contextlib.suppress(ProcessLookupError):
                editor.terminate()
            raise
    if exit_code != 0:
        raise InputError(f"The editor `{command}` ended with exit code {exit_code}, so the text is unchanged.")
