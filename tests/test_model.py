"""The rules against a small model that shares no code with them."""

import contextlib

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from agent_discussion import Refused
from agent_discussion.discussion import rules
from agent_discussion.discussion.parser import Parser

NOW = "2027-01-02 10:00"
people = st.sampled_from("abcd")
stances = st.one_of(
    st.none(),
    st.tuples(st.just("Proposal"), st.sampled_from(["X", "Y"])),
    st.tuples(st.just("Accepts"), st.integers(0, 3)),
    st.tuples(st.just("Accepts"), st.just(0)),
    st.tuples(st.sampled_from(["Deadlock", "Conditional"]), st.just("cost")),
)


class Debate(RuleBasedStateMachine):
    def append(self, move):
        self.d = self.parser.feed((self.d.file_end.gap + move(self.d)).encode())

    @initialize(limit=st.integers(3, 9))
    def start(self, limit):
        self.parser = Parser()
        self.d = self.parser.feed(b"")
        self.append(lambda d: rules.join(d, {"a": "cmd", "b": "cmd"}, NOW, topic="T", rounds=limit))
        self.everyone, self.turn, self.last_spoke, self.clock = ["a", "b"], "a", {}, 0
        self.rounds, self.backs, self.argued, self.limit, self.outcome = [], {}, set(), limit, None

    def longest_waiting(self, but=None):
        return min((name for name in self.everyone if name != but), key=lambda name: self.last_spoke.get(name, 0))

    def leave_room(self):
        self.limit = max(self.limit, len(self.rounds) + len(self.everyone) + 1)

    @rule(name=people)
    def nobody_speaks_out_of_turn(self, name):
        if self.outcome or name != self.turn:
            with contextlib.suppress(Refused):
                rules.post(self.d, name, "Me.", seen=len(self.d.messages))
                raise AssertionError("it was not refused")

    @precondition(lambda self: not self.outcome)
    @rule(stances=st.lists(stances, min_size=1, max_size=5))
    def speak(self, stances):
        for stance in stances:
            if not self.outcome:
                self.speak_once(stance)

    def speak_once(self, stance):
        name, (word, what) = self.turn, stance or (None, None)
        target = len(self.rounds) - what if word == "Accepts" else 0
        lines = {"Accepts": f"Accepts: Round {max(target, 0)}", "Conditional": "Accepts: Round 1 if cheap", None: ""}
        text = f"Words.\n\n{lines.get(word, f'{word}: {what}')}"
        self.append(lambda d: rules.post(d, name, text, seen=len(d.messages)))
        if name in self.last_spoke:
            self.backs[name] = what if word == "Proposal" else self.rounds[target - 1] if target > 0 else None
            self.rounds.append(self.backs[name])
            self.argued.add(name)
            late = len(self.rounds) >= 3
            if late and self.backs[name] and all(self.backs.get(other) == self.backs[name] for other in self.everyone):
                self.outcome = ("agreed", self.backs[name])
            elif len(self.rounds) >= self.limit or (late and word == "Deadlock" and self.argued >= set(self.everyone)):
                self.outcome = ("deadlocked", None)
        self.clock += 1
        self.last_spoke[name] = self.clock
        self.turn = self.longest_waiting(but=name)

    @rule()
    def note(self):
        self.append(lambda d: rules.note(d, "Mind this.", NOW))
        if not self.outcome:
            self.backs = {}
            self.leave_room()

    @precondition(lambda self: not self.outcome)
    @rule(name=people)
    def join_or_drop(self, name):
        if name not in self.everyone:
            self.append(lambda d: rules.join(d, {name: "cmd"}, NOW))
            self.everyone.append(name)
            self.leave_room()
        elif len(self.everyone) > 2:
            self.append(lambda d: rules.drop(d, name))
            self.everyone.remove(name)
            self.backs.pop(name, None)
            self.turn = self.longest_waiting() if self.turn == name else self.turn

    @precondition(lambda self: self.outcome)
    @rule()
    def reopen(self):
        self.append(lambda d: rules.reopen(d, None, NOW))
        self.limit = max(self.limit, len(self.rounds) + 6)
        self.outcome, self.backs, self.argued, self.turn = None, {}, set(), self.longest_waiting()

    @invariant()
    def the_file_says_what_the_model_does(self):
        d = self.d
        assert (d.state, d.summary) == (self.outcome or ("active", None))
        assert (d.turn, d.round, d.limit) == (None if self.outcome else self.turn, len(self.rounds), self.limit)
        assert d.positions == {name: self.backs.get(name) for name in self.everyone}
        assert d.unconfirmed == ()

    def teardown(self):
        """However it stands, speakers who answer bring it to an end."""
        if hasattr(self, "d"):
            for _ in range(self.limit + len(self.everyone)):
                if not self.outcome:
                    self.speak_once(None)
            assert self.d.over


def test_a_dropped_participant_who_comes_back_has_no_position():
    debate = Debate()
    debate.start(limit=9)
    debate.join_or_drop("c")
    debate.speak([None] * 5)
    debate.speak([("Proposal", "X")])
    debate.join_or_drop("c")
    debate.join_or_drop("c")
    assert debate.d.positions["c"] is None


TestDebate = Debate.TestCase
TestDebate.settings = settings(stateful_step_count=25)
