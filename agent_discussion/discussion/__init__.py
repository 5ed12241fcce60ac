"""The rules of a discussion. Everything here is a pure function of the file: no I/O, no clock and no model.

`parser` reads a file into a `Snapshot`, one entry after another: `history.after` takes the values in `state` and an
entry, and gives the next ones. The other modules answer questions about a snapshot, or give the text to append to it:

- Whose turn is it? `order`. Who writes side by side, and what does each see? `steps` and `sight`.
- What does a Round back? `proposals`. Is it over? `ending`. How many Rounds are left? `limits`.
- What is appended for a post? `rules`. For a start or a join? `starting`. For a Note or a drop? `steering`.
- What is a seat asked? `prompts`. What is an open agent told? `open_agent`.
- What does a seat's reply hold? `cleaning`, `replies` and `texts`. Must it be asked what it meant? `read_back`.
- Which findings may be proposed, and when does a review pass? `review_rules`. What is it asked? `review_prompts`.
- What is the outcome, for someone who must act on it? `result`. Which text does the user take away? `chosen_text`.
"""
