"""The file format: from text to entries, and back. Nothing here does I/O or knows the rules of a discussion.

To read, `tokens` finds the lines that may be syntax, `scan` gathers them into `entries` (the header, messages, markers
and settings), and `reader` does that a piece of the file at a time. To write, `escape` defuses whatever in a text could
pass for syntax, and `writer` spells each entry. Both directions are built from the patterns in `syntax`, so they agree.

`model` and `settings` hold the plain values that the library hands out. `stance`, `why` and `findings` read those parts
of a message.
"""
