"""Ways of showing a discussion. Each is given a plain `Discussion`, and none decides anything.

A run hands its events to one `base.View`: `live` in a terminal, `plain` in a pipe, `json_lines` for a program.
A run in a terminal ends with `last_screen`. `exports` builds what `export` writes, and `listing` is the table of a
folder. What several of them show is worked out once: the outcome in `summary`, who backed what and when in `timeline`,
what a revision changed in `changes`, a message's Markdown in `markup`, and where a line may break in `wrapping`.
"""
