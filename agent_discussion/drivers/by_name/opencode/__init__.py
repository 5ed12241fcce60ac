"""OpenCode.

It runs whatever code its settings folders hold, so it gets new ones with only the user's providers and model. Its
logins are in its data folder, which stays the user's. Left to itself, it answers with a free public model whenever the
configured one is missing, so the model is always selected by name, and a seat with none chosen does not start.

    driver.py   starts it, and checks each reply
    user.py     the user's settings, chosen model and logins
"""

from .driver import OpenCode

DRIVER = OpenCode
