"""What seats may see of the user's project. `access.Access` puts it all together for one run.

Two things protect the user. The `gate` decides which files can be read at all, from the names of secrets, the user's
`patterns` and what git ignores (`listing`, `repository`). The `masks` replace secret values inside whatever passes:
those of a known form (`secret_forms`, `logins`) and those of variables (`secret_variables`). `randomness` tells them
from examples.

Files reach a seat in two ways. It asks for them through `tools` (with `search` and its `clues`), or they stand in its
prompt as the `briefing`: `--context` files (`context`, `piped`) and the `diff`. The user's `document` is stored in the
discussion itself. `citations` checks what a seat says that it has read.

The diff starts at its `diff_base`. `changed_files` says which files it shows, `committed` reads them as they were, and
`comparing` makes hunks and merges.

The `subject` is all that a discussion is about, as one value that knows how it differs from a file's. `exclusions`
checks the user's patterns, and `spelling` records them so that they mean the same files from any folder.
"""
