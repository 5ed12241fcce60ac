"""Runs seats: the participants whose models this package calls.

Before the first call, `run` settles what the user asked for. `options` validates it, `files` chooses the file, and
`choosing` picks the `seats`, perhaps from saved `setups` and `panels`. `joining` writes all that into the file.

Each seat then goes round the `loop`: wait, draft, post. `drafting` turns the discussion into a request and the reply
into a draft, and its `speaker` makes the calls, with retries, repairs and read-backs. `questions` holds the seats back
while the user answers. Seats talk only through the file, which `live_file` follows for them.

`shared` holds what the seats of a run have in common, such as the `budget`. That works from the `costs` of calls.
"""
