"""One file or folder for each driver, under the name that the user types.

To add a driver, add a file here. It sets `DRIVER` to a subclass of `base.Driver` that has `facts` and `reply`:

    from ..base import Driver, Reply, Request, Show
    from ..facts import Facts


    class Parrot(Driver):
        facts = Facts("parrot")

        async def reply(self, request: Request, show: Show) -> Reply:
            return Reply("I have no view yet.\\n\\nUndecided")


    DRIVER = Parrot

As `parrot.py`, that is enough for `--agent parrot` and `doctor`. A Round ends with its stance, such as
`Proposal: …` or `Accepts: Round 2`. If `request.fault` is set, the reply was sent back or its stance is being read
back, and `request.prompt` says which. A driver that cannot read that sets `confirms_by_repeating`.

For a real model, start from the nearest of these:

    gemini.py       a program that speaks the Agent Client Protocol
    openrouter.py   an OpenAI-compatible API
    codex/          a program with a protocol of its own
"""
