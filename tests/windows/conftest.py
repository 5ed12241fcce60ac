import os
import sys

if sys.platform == "win32":
    from agent_discussion.drivers.process import windows

    # What a failed test leaves running would hold our output open for ever. In this job, it ends when the tests do.
    windows.put_in_a_job(os.getpid())
else:
    collect_ignore_glob = ["test_*.py"]
