"""What an open agent, a person or a script does, besides a plain run.

`discussion_file` has a method for each single step. `joining` brings an open agent in, `saying` turns what was given to
`say` into a message, and `text_copies` gives an open agent a text to edit. `background` starts the seats that an open
agent brings, and tells how they are doing; `background_process` is the process that runs them. `skills` installs the
skills, and `applying` puts the agreed text into the user's document. `asking` and `reviews` are runs that begin or end
in their own way.
"""
