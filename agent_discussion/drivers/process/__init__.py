"""The child processes of drivers.

child.py        starts one, and ends it with all that it started
orphans.py      ends them if we are killed
versions.py     finds out whether a maker's program is installed and new enough
persistent.py   the base of the drivers that start their program once and keep the conversation in it
"""
