"""Any program: the prompt on its standard input, the reply on its standard output, and no shell."""

import codecs
import os
import shutil

from ...errors import SeatError
from ...format.model import MAX_MESSAGE_BYTES
from ..base import Driver, Reply, Request, Setup, Show
from ..facts import Argument, Facts
from ..process.child import Child, split_command


class Command(Driver):
    facts = Facts("cmd", argument=Argument.COMMAND, rank=3)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._argv = split_command(setup.argument or "")
        self._environment = dict(os.environ)
        # It starts once a turn, so the PATH is searched only now.
        self._resolved = [shutil.which(self._argv[0]) or self._argv[0], *self._argv[1:]]

    async def reply(self, request: Request, show: Show) -> Reply:
        facts = {"NAME": request.name, "FILE": request.file, "KIND": request.kind, "ROUND": request.round}
        environment = self._environment | {f"AGENT_DISCUSSION_{key}": str(value) for key, value in facts.items()}
        child = await Child.start(self._resolved, self.setup.cwd, environment)
        try:
            # Nothing waits for this to drain, so a program may answer without reading its prompt.
            child.stdin.write(request.prompt.encode(errors="replace") + b"\n")
            child.stdin.close()
            decoder, pieces, size = codecs.getincrementaldecoder("utf-8-sig")("replace"), [], 0
            while chunk := await child.stdout.read(65536):
                if (size := size + len(chunk)) > MAX_MESSAGE_BYTES:
                    raise SeatError(f"{self._argv[0]} wrote more than the {MAX_MESSAGE_BYTES >> 10} KiB of a message.")
                pieces.append(decoder.decode(chunk))
                show(pieces[-1])
            if code := await child.process.wait():
                words = await child.last_words() or "".join(pieces).strip()[-2000:]
                raise SeatError(f"{self._argv[0]} exited with {code}. {words}", passing=True, retry_after=0.3)
            return Reply("".join(pieces) + decoder.decode(b"", final=True))
        finally:
            await child.end()


DRIVER = Command
