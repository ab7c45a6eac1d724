"""Time a shell command as a user would wait for it."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ENOUGH_SECONDS, MOST_RUNS = 3, 3


class Timing(NamedTuple):
    seconds: float
    peak_mib: int  # of the largest process


def time_once(command, folder):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    log = folder / "messages.txt"
    with log.open("w") as messages:
        start = time.perf_counter()
        shell = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", command], cwd=folder, env=environment, stderr=messages
        )
        _, shell.returncode, usage = os.wait4(shell.pid, 0)
        seconds = time.perf_counter() - start
    if shell.returncode:
        raise SystemExit(f"Failed in {folder}: {command}\n{log.read_text()}")
    return Timing(seconds, usage.ru_maxrss // 1024)


def timed(command, folder):
    """The fastest of up to three runs; a long command runs once."""
    runs = []
    while len(runs) < MOST_RUNS and sum(run.seconds for run in runs) < ENOUGH_SECONDS:
        runs.append(time_once(command, folder))
    return min(runs)


def peer_command(peer, design):
    return shlex.join(["Rscript", str(Path(__file__).with_name("peers.R").resolve()), peer, design])
