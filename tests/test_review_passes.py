"""Whatever happens between and during the passes of a review, no finding vanishes, and no fault passes."""

import random

import pytest

from agent_discussion import DiscussionFile, SeatError, review

from .conftest import LONG
from .projects import commit, git, put
from .reviewers import Reviewers

FILES = ("a.py", "b.py", "c.py")


class Branch:
    """A user at work, and what a reviewer who missed nothing and forgot nothing would know."""

    def __init__(self, folder, seed):
        self.folder, self.chance, self.counter = folder, random.Random(seed), 0
        self.faults = {name: [] for name in FILES}
        self.titles, self.open, self.dismissed, self.notes = {}, set(), set(), []
        self.hides, self.last = False, None
        commit(put(folder, dict.fromkeys(FILES, "")))
        git(folder, "switch", "--create", "work")
        commit(put(folder, {"always.py": "changed\n"}))

    def fresh(self, words):
        self.counter += 1
        return f"{words} {self.counter}"

    def write(self):
        put(self.folder, {name: "".join(f"{fault}\n" for fault in faults) for name, faults in self.faults.items()})

    def add_a_fault(self):
        level = self.chance.choice(["MUST", "SHOULD", "DISPUTED"])
        self.faults[self.chance.choice(FILES)].append(self.fresh(f"{level} Fault"))
        self.write()

    def mend(self):
        for faults in self.faults.values():
            faults[:] = [fault for fault in faults if self.chance.random() < 0.25]
        self.write()

    def commit(self):
        commit(self.folder)

    def rebase(self):
        commit(self.folder)
        git(self.folder, "switch", "main")
        commit(put(self.folder, {"upstream.py": self.fresh("MUST Another's") + "\n"}))
        git(self.folder, "rebase", "main", "work")

    def exclude_or_stop_excluding(self):
        self.hides = not self.hides
        put(self.folder, {"agent-discussion.toml": 'exclude = ["a.py"]' if self.hides else ""})

    def note(self):
        if self.last:
            self.notes.append(self.fresh("A wish"))
            DiscussionFile(self.last.file).note(self.notes[-1])

    def dismiss(self):
        if self.open:
            number = self.chance.choice(sorted(self.open))
            self.dismissed.add(number)
            self.check(review(dismiss=[number], cwd=self.folder))

    def review(self, instead=lambda request: None, **options):
        seats = Reviewers(instead)
        outcome = review(agents=seats.seats, cwd=self.folder, **options)
        assert all(note in prompt for note in self.notes for prompt in seats.prompts[:1])
        self.check(outcome)
        return outcome, seats.prompts

    def review_twice(self):
        self.review()
        outcome, _ = self.review()
        again, prompts = self.review()
        assert (prompts, again.file, again.passed) == ([], outcome.file, outcome.passed)
        if outcome.discussion.state == "agreed":
            assert outcome.passed == (not self.obstacles())

    def deadlock(self):
        self.review(lambda request: "Undecided" if request.kind == "round" else None, rounds=3)

    def be_killed(self):
        number = self.chance.randint(1, 4)

        def die(request):
            if request.round == number:
                raise RuntimeError("killed")

        try:
            self.review(die)
        except SeatError:
            self.last = None
            if self.chance.random() < 0.3:
                DiscussionFile(max(self.folder.glob(".discussions/*.md"), key=lambda path: path.stat().st_mtime)).stop()

    def edit_during_a_review(self):
        def edit(request):
            if request.round == 3:
                self.faults["b.py"].append(self.fresh("MUST Fault"))
                self.write()

        self.review(edit)

    def obstacles(self):
        dismissed = {self.titles[number] for number in self.dismissed}
        faults = [fault.split(" ", 1) for faults in self.faults.values() for fault in faults]
        blocking = [title for level, title in faults if level != "SHOULD" and title not in dismissed]
        return blocking + ["its own exclusion"] * (self.hides and bool(self.faults["a.py"]))

    def check(self, outcome):
        found = {finding.number: finding for finding in outcome.findings}
        assert self.open <= found.keys(), "an open finding has vanished"
        for number, finding in found.items():
            assert self.titles.setdefault(number, finding.title) == finding.title, "a number was used again"
            assert finding.dismissed == (number in self.dismissed)
        if outcome.passed:
            assert outcome.discussion.state == "agreed" and not self.obstacles()
        self.open, self.last = {number for number, finding in found.items() if finding.is_open}, outcome


STEPS = {
    Branch.add_a_fault: 4,
    Branch.mend: 3,
    Branch.commit: 1,
    Branch.rebase: 1,
    Branch.exclude_or_stop_excluding: 1,
    Branch.note: 1,
    Branch.dismiss: 2,
    Branch.review: 4,
    Branch.deadlock: 2,
    Branch.be_killed: 2,
    Branch.edit_during_a_review: 1,
}


@pytest.mark.parametrize("seed", range(60) if LONG else [0, 1, 2, 27])
def test_no_open_finding_vanishes_and_no_fault_passes(tmp_path, seed):
    branch = Branch(tmp_path, seed)
    for step in [*branch.chance.choices(list(STEPS), list(STEPS.values()), k=25), Branch.review_twice]:
        print(step.__name__)
        step(branch)
