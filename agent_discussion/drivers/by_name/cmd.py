"""Any program: the prompt on its standard input, the reply on its standard output, and no shell."""

import codecs
import io
import os
import sys

from ... import shell
from ...errors import SeatError
from ...format.model import MAX_MESSAGE_BYTES
from ..base import Driver, Reply, Request, Setup, Show
from ..facts import Argument, Facts
from ..process.child import Child, quoted_end
from ..process.guard_link import BY_SIGTERM

_READ_BYTES = 65536
_QUOTED_CHARACTERS = 2000


class CommandDriver(Driver):
    """The `cmd` driver. It starts the user's program anew for each reply."""

    facts = Facts("cmd", argument=Argument.COMMAND, rank=3)
    confirms_by_repeating = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._argv = shell.split(setup.argument or "")
        self._program = self._argv[0]
        self._environment = dict(os.environ)
        # Set if we ourselves run inside a seat, where it would make every call look like a repair.
        self._environment.pop("AGENT_DISCUSSION_FAULT", None)
        # On Windows, a Python program would read and write its pipes in the local code page.
        if sys.platform == "win32":
            self._environment["PYTHONIOENCODING"] = "utf-8"

    async def reply(self, request: Request, show: Show) -> Reply:
        environment = self._environment | _variables(request)
        child = await Child.start(self._argv, self.setup.cwd, environment, BY_SIGTERM)
        try:
            # Nothing waits for this to drain, so a program may answer without reading its prompt.
            child.stdin.write(request.prompt.encode(errors="replace") + b"\n")
            child.stdin.close()
            text = await self._read(child, show)
            exit_code = await child.wait()
            if exit_code != 0:
                masks = self.setup.gate.masks()
                words = await child.last_words(masks) or quoted_end(text, masks)
                raise SeatError(f"{self._program} exited with {exit_code}. {words}", passing=True, retry_after=0.3)
            return Reply(text)
        except UnicodeDecodeError:
            raise SeatError(
                f"{self._program} wrote text that is not UTF-8. Begin a batch file with `@chcp 65001 > nul`, and a "
                "PowerShell script with `[Console]::InputEncoding = [Console]::OutputEncoding = "
                "[Text.UTF8Encoding]::new()`."
            ) from None
        finally:
            await child.end()

    async def _read(self, child: Child, show: Show) -> str:
        decoder, pieces, size = _decoder(), [], 0
        while chunk := await child.stdout.read(_READ_BYTES):
            size += len(chunk)
            if size > MAX_MESSAGE_BYTES:
                raise SeatError(f"{self._program} wrote more than the {MAX_MESSAGE_BYTES >> 10} KiB of a message.")
            pieces.append(decoder.decode(chunk))
            show(pieces[-1])
        return "".join(pieces) + decoder.decode(b"", final=True)


def _variables(request: Request) -> dict[str, str]:
    """What a program can learn about the call without reading the prompt."""
    variables = {
        "AGENT_DISCUSSION_NAME": request.name,
        "AGENT_DISCUSSION_FILE": str(request.file),
        "AGENT_DISCUSSION_KIND": request.kind,
        "AGENT_DISCUSSION_ROUND": str(request.round),
    }
    if request.fault:
        # A fault can quote a model at length, and a variable holds only so much, and no null byte.
        fault = request.fault[:_QUOTED_CHARACTERS].replace("\0", "")
        variables["AGENT_DISCUSSION_FAULT"] = fault.encode(errors="replace").decode()
    return variables


def _decoder() -> io.IncrementalNewlineDecoder:
    """On Windows, bytes that are not UTF-8 mean a code page. Which one cannot be told, so they are refused."""
    errors = "strict" if sys.platform == "win32" else "replace"
    return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")(errors), translate=True)


DRIVER = CommandDriver
