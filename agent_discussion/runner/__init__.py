"""Runs seats: the participants whose models this package calls.

Before the first call, `start` settles what the user asked for: `files` chooses the file, saved `setups` and `panels`
fill in the options, and the subject is read. `reviewing` and `follow_up` add what an earlier discussion hands on.
`choosing` picks the `seats`, and `entering` writes it all down. `run` takes those steps in order, and at the
end `meanwhile` notes any change to the subject.

Each seat then goes round the `loop`: wait, draft, post. `drafting` turns the discussion into a request and the reply
into a draft, and its `speaker` makes the calls, with retries, repairs and read-backs. `questions` holds the seats back
while the user answers. Seats talk only through the file, which `live_file` follows for them.

`shared` holds what the seats of a run have in common, such as the `budget`. That works from the `costs` of calls.
"""
