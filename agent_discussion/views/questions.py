"""One-line questions to the person at the terminal. Each can be cancelled while it waits."""

from collections.abc import Sequence

from prompt_toolkit import PromptSession

from .plain import write


async def ask(question: str) -> str:
    """Raises `EOFError` on Ctrl-C and Ctrl-D."""
    prompt = PromptSession[str](interrupt_exception=EOFError)
    return (await prompt.prompt_async(question, handle_sigint=False)).strip()


async def confirm(question: str) -> bool:
    return (await ask(f"{question} [Y/n] ")).lower() in ("", "y", "yes")


async def choose(question: str, choices: Sequence[str]) -> str:
    numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
    write("\n".join(f"  {number}. {choice}" for number, choice in numbered.items()))
    while True:
        answer = await ask(f"{question} ")
        if answer in numbered or answer in choices:
            return numbered.get(answer, answer)
