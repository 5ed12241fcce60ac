"""The rules against a small model that shares no code with them."""

import contextlib

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from agent_discussion import Refused
from agent_discussion.discussion import ending, rules, sight, starting, steering
from agent_discussion.discussion.parser import Parser, snapshot_of
from agent_discussion.format.settings import Settings

NOW = "2027-01-02 10:00"
BY_HAND = "h"
people = st.sampled_from("abcd" + BY_HAND)
stances = st.one_of(
    st.none(),
    st.tuples(st.just("Proposal"), st.sampled_from(["X", "Y"])),
    st.tuples(st.just("Accepts"), st.integers(0, 3)),
    st.tuples(st.just("Accepts"), st.just(0)),
    st.tuples(st.sampled_from(["Deadlock", "Conditional"]), st.just("cost")),
)


class Debate(RuleBasedStateMachine):
    def write(self, text):
        self.text += self.d.file_end.gap + text
        self.d = self.parser.feed((self.d.file_end.gap + text).encode())

    @initialize(limit=st.integers(5, 20), in_turn=st.sampled_from([False, False, True]), third=st.sampled_from("bch"))
    def start(self, limit, in_turn=False, third="b"):
        self.parser, self.text = Parser(), ""
        self.d = self.parser.feed(b"")
        seats = {"a": "cmd", "b": "cmd"}
        self.write(starting.join(self.d, seats, NOW, topic="T", rounds=limit, settings=Settings(in_turn=in_turn)))
        self.everyone, self.turn, self.last_spoke, self.clock = ["a", "b"], "a", {}, 0
        self.rounds, self.backs, self.argued, self.limit, self.outcome = [], {}, set(), limit, None
        self.in_turn, self.last_speaker, self.drafts = in_turn, None, {}
        self.end_step()
        if third not in self.everyone:
            self.join_or_drop(third)

    # The model

    def waiting(self):
        return sorted(self.everyone, key=lambda name: self.last_spoke.get(name, 0))

    def owing(self):
        return [name for name in self.everyone if name not in self.last_spoke]

    def leave_room(self, extra=0):
        self.limit = max(self.limit, len(self.rounds) + len(self.everyone) + 1 + extra)

    def end_step(self):
        self.writers, self.posted, self.step_saw, self.is_opening, self.drafts = [], [], 0, False, {}

    def pass_turn(self, to=None):
        """Begin a step if one is due. The turn goes to `to`, or else to whoever is next."""
        if not self.owing() and (not self.writers or not self.rounds):
            waiting = self.waiting()
            can_spare_them = self.is_opening or self.limit >= 4 * len(waiting)
            self.is_opening = not self.rounds and not self.in_turn and can_spare_them
            lone = self.backs.get(self.posted[0]) if len(self.posted) == 1 and not self.in_turn else None
            against = [name for name in waiting if lone and self.backs.get(name) != lone]
            if self.is_opening:
                self.writers = waiting
            elif against and against != waiting[-1:]:
                last = waiting.index(against[-1])
                self.writers = [name for name in waiting[: last + 1] if name in against or name == BY_HAND]
            else:
                self.writers = waiting[:1]
            if to and to not in self.writers:
                self.writers = [to]
            self.posted, self.step_saw = [], len(self.rounds)
        if to in self.writers:
            self.writers = [to, *(name for name in self.writers if name != to)]
        self.turn = to or next(name for name in self.writers or self.owing() if name != self.last_speaker)

    # What can happen

    @rule(name=people)
    def nobody_speaks_out_of_turn(self, name):
        if self.outcome or name != self.turn:
            with contextlib.suppress(Refused):
                rules.post(self.d, name, "Me.", seen=len(self.d.messages))
                raise AssertionError("it was not refused")

    @precondition(lambda self: not self.outcome)
    @rule(stances=st.lists(stances, min_size=1, max_size=6))
    def speak(self, stances):
        for stance in stances:
            if not self.outcome:
                self.speak_once(stance)

    def speak_once(self, stance):
        name, (word, what) = self.turn, stance or (None, None)
        assert name != self.last_speaker, "it speaks twice running"
        is_intro, is_blind = name not in self.last_spoke, name != BY_HAND and name in self.writers
        saw = self.step_saw if is_blind else len(self.rounds)
        if not is_intro and name != BY_HAND:
            assert sight.seen_by(self.d, name).round == saw
        target = max(saw - what, 0) if word == "Accepts" else 0
        lines = {"Accepts": f"Accepts: Round {target}", "Conditional": "Accepts: Round 1 if cheap", None: ""}
        text = f"Words.\n\n{lines.get(word, f'{word}: {what}')}"
        if name != BY_HAND:
            seen = len(self.d.messages) if is_intro else sight.messages_seen(self.d, name)
            self.write(rules.post(self.d, name, text, seen=seen))
        if not is_intro:
            binds = not (is_blind and saw == 0 and (self.is_opening or self.rounds))
            self.count_round(name, what if word == "Proposal" else [None, *self.rounds][target], word, binds)
        self.clock += 1
        self.last_spoke[name], self.last_speaker = self.clock, name
        self.drafts.pop(name, None)
        if name == BY_HAND:
            self.write_by_hand("Intro" if is_intro else f"Round {len(self.rounds)}", text)
        elif not self.outcome:
            self.pass_turn()

    def count_round(self, name, proposal, word, binds):
        self.rounds.append(proposal)
        self.backs[name] = proposal if binds else None
        self.argued.add(name)
        if name not in self.writers and not self.posted:
            self.end_step()
        self.writers, self.posted = [other for other in self.writers if other != name], [*self.posted, name]
        late = len(self.rounds) >= 3
        gives_up = late and binds and word == "Deadlock" and self.argued >= set(self.everyone)
        if late and self.backs[name] and all(self.backs.get(other) == proposal for other in self.everyone):
            self.outcome = ("agreed", proposal)
        elif len(self.rounds) >= self.limit or gives_up:
            self.outcome = ("deadlocked", None)

    def write_by_hand(self, label, text):
        """It knows nothing of steps: it hands over to whoever has waited longest, and leaves the ending to them."""
        following = self.waiting()[0]
        self.write(f"**{BY_HAND} ({label}):** {text}\n\n[TURN: {following}]\n")
        assert ending.is_due(self.d) == bool(self.outcome)
        if self.outcome:
            self.write(rules.close(self.d, following))
        else:
            self.pass_turn(following)

    @rule()
    def note(self):
        self.write(steering.note(self.d, "Mind this.", NOW))
        if not self.outcome:
            self.backs = {}
            self.leave_room()
            self.end_step()
            self.pass_turn(self.turn)

    @precondition(lambda self: not self.outcome)
    @rule(name=people)
    def join_or_drop(self, name):
        if name not in self.everyone:
            self.join(name)
        elif len(self.everyone) > 2:
            self.write(steering.drop(self.d, name))
            self.everyone.remove(name)
            self.writers, self.backs = [other for other in self.writers if other != name], {}
            self.drafts.pop(name, None)
            self.leave_room(max(0, len(self.writers) - 1))
            self.pass_turn((self.writers or self.waiting())[0] if self.turn == name else self.turn)

    def join(self, name):
        self.everyone.append(name)
        self.leave_room()
        if name == BY_HAND:
            listed = f"<!-- limit:{self.limit} -->\n<!-- participants:{', '.join(self.everyone)} -->\n"
            self.write(f"{listed}[TURN: {self.turn}]\n")
        else:
            self.write(starting.join(self.d, {name: "cmd"}, NOW))
        goes_first = not self.rounds and BY_HAND not in (name, self.turn) and self.waiting()[0] == name
        self.pass_turn(name if goes_first else self.turn)

    @precondition(lambda self: self.outcome)
    @rule()
    def reopen(self):
        self.write(steering.reopen(self.d, None, NOW))
        self.limit = max(self.limit, len(self.rounds) + 6)
        self.outcome, self.backs, self.argued = None, {}, set()
        self.end_step()
        self.pass_turn(self.waiting()[0])

    @precondition(lambda self: not self.outcome and self.turn != BY_HAND)
    @rule(share=st.floats(0, 1))
    def kill_in_the_middle_of_a_write(self, share):
        whole = rules.post(self.d, self.turn, "Lost words. " * 5, seen=len(self.d.messages))
        start, end = whole.index("Lost"), whole.rindex("words")
        self.write(whole[: start + int(share * (end - start))])
        self.parser = Parser()
        self.d = self.parser.feed(self.text.encode())
        self.write(rules.repair(self.d))

    # What must hold

    @invariant()
    def the_file_says_what_the_model_does(self):
        d = self.d
        assert (d.state, d.summary) == (self.outcome or ("active", None))
        assert (d.turn, d.round, d.limit) == (None if self.outcome else self.turn, len(self.rounds), self.limit)
        assert d.positions == {name: self.backs.get(name) for name in self.everyone}
        assert d.unconfirmed == ()
        if not self.outcome:
            assert list(d.writing) == (self.writers[: self.limit - len(self.rounds)] or self.owing())

    @invariant()
    def no_draft_is_thrown_away_while_its_step_goes_on(self):
        for name in [] if self.outcome or not self.rounds else self.writers:
            if name != BY_HAND:
                seen = sight.messages_seen(self.d, name)
                draft = self.drafts.setdefault(name, (seen, sight.basis(self.d, name, seen)))
                assert sight.is_still_wanted(self.d, name, *draft)

    @invariant()
    def nobody_is_counted_on_words_that_they_had_not_seen(self):
        for name, words in self.d.positions.items():
            if words:
                own = self.d.messages[self.d.last_spoke[name]]
                saw = own.round - 1 if own.saw is None else own.saw
                assert own.stance.text == words if own.stance.kind == "proposal" else own.stance.round <= saw

    def teardown(self):
        """However it stands, speakers who answer bring it to an end, and none of them is left out on the way."""
        if not hasattr(self, "d"):
            return
        since = self.clock
        for _ in range(self.limit + len(self.everyone)):
            if not self.outcome:
                self.speak_once(None)
                if self.clock - since >= 3 * len(self.everyone):
                    assert min(self.last_spoke.get(name, 0) for name in self.everyone) > since
        assert self.d.over
        assert snapshot_of(self.text).plain == self.d.plain


def test_a_dropped_participant_who_comes_back_has_no_position():
    debate = Debate()
    debate.start(limit=9, third="c")
    debate.speak([None] * 5)
    debate.speak([("Proposal", "X")])
    debate.join_or_drop("c")
    debate.join_or_drop("c")
    assert debate.d.positions["c"] is None


TestDebate = Debate.TestCase
TestDebate.settings = settings(stateful_step_count=25)
