"""Ways of showing a discussion. Each is given a plain `Discussion`, and none decides anything.

A run hands its events to one `base.View`: `live` in a terminal, `plain` in a pipe, `json_lines` for a program.
`exports` builds the decision record, the page, the brief, the text and the patch, and `listing` is the table of a
folder. What several of them show is worked out once: the outcome in `summary`, who backed what and when in `timeline`,
what a revision changed in `changes`, and a message's Markdown in `markup`.
"""
