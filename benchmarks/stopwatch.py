"""Run a command, and print its exit code, its seconds, its peak memory in kB and its seconds of CPU time.

Its own output goes to stderr.

This is a small process of its own because on Linux a program's peak starts at the size of the process that began it.
"""

import os
import sys
import time

began = time.perf_counter()
process = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
_, status, usage = os.wait4(process, 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - began, usage.ru_maxrss, usage.ru_utime + usage.ru_stime)
