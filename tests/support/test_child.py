import subprocess
import sys

import pytest
from filelock import FileLock, Timeout

PARENT = """
import sys, job
from udpipe_future.support.child import call_in_child
call_in_child(job.hold, sys.argv[1], progress=lambda *state: print("held", flush=True))
"""
JOB = """
import time, filelock
def hold(path, progress):
    with filelock.FileLock(path):
        progress("holding", 0, None)
        time.sleep(60)
"""


def test_a_child_and_its_lock_die_with_the_parent(tmp_path):
    (tmp_path / "job.py").write_text(JOB)
    lock = FileLock(tmp_path / "lock")
    command = [sys.executable, "-c", f"import sys; sys.path.append({str(tmp_path)!r}){PARENT}", lock.lock_file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as parent:
        assert parent.stdout.readline() == "held\n"
        with pytest.raises(Timeout):
            lock.acquire(timeout=0)
        parent.kill()
    with lock.acquire(timeout=20):
        assert lock.is_locked
