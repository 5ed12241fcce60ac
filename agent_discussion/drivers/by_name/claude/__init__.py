"""Claude Code. It runs in an empty folder with none of its own tools, and reads the project through ours.

driver.py        the process, and the JSON lines that it speaks
settings.py      which of the user's and the project's settings a seat keeps
permissions.py   their deny rules, as patterns for our gate
provider.py      which model and provider will answer, and whether the user chose them
"""

from .driver import Claude

DRIVER = Claude
