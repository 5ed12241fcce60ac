"""Runs seats: the participants whose models this package calls.

`run` starts, joins or resumes a discussion with the `seats` and `options` that it is given. Each seat then goes round
the `loop`: wait, draft, post. `drafting` turns the discussion into a request and the reply into a draft, and its
`speaker` makes the calls, with retries, repairs and read-backs. The seats of a run talk only through the file, which
`live_file` follows for them. `shared` holds what they have in common, such as the `budget`.
"""
