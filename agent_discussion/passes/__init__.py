"""The passes of a review: what links one to the next, and what the next one is given.

A pass is an ordinary discussion, whose rules are in `discussion/review_rules.py`. `branches` tells whether an earlier
one was of this branch, `carrying` works out what a new one records, and `own_exclusions` finds the files that a change
hides from its own review. `runner/reviewing.py` brings them into the start-up.
"""
