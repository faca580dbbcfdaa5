"""Runs a command and writes its wall time and peak memory: `stopwatch.py RESULT.json TIMEOUT COMMAND...`.

A process of its own, because Linux starts a child's peak at its parent's, and the benchmark holds data.
"""

import json
import os
import signal
import sys
import time


def main() -> None:
    result, timeout, *command = sys.argv[1:]
    began = time.perf_counter()
    child = os.posix_spawn(command[0], command, os.environ)
    received = []

    def stop(number: int, _frame: object) -> None:
        # Peers ignore Ctrl-C while they are in native code.
        received.append(number)
        os.kill(child, signal.SIGKILL)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
        signal.signal(number, stop)
    signal.alarm(int(timeout))
    _, status, usage = os.wait4(child, 0)
    signal.alarm(0)
    measured = {
        "seconds": time.perf_counter() - began,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_bytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
        "status": os.waitstatus_to_exitcode(status),
        "timed_out": signal.SIGALRM in received,
    }
    with open(result, "w") as file:  # noqa: PTH123 (pathlib would add to the least peak that can be measured)
        json.dump(measured, file)


if __name__ == "__main__":
    main()
