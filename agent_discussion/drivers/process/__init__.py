"""The child processes of drivers.

child/          starts one, and ends it with all that it started, also if we are killed
versions.py     finds out whether a maker's program is installed and new enough
persistent.py   the base of the drivers that start their program once and keep the conversation in it
startup.py      probes one of those by starting it, if it can say which model and login it would use
"""
