"""The `deseq-mc` process."""

import gc
import io
import os
import signal
import sys

# Importing NumPy and SciPy makes this many objects and no garbage; collecting it is a tenth of a short run.
OBJECTS_BETWEEN_COLLECTIONS = 200_000


def run() -> None:
    """Set up the process, and run the command line."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    # As an exception, so that a half-written file is removed when a scheduler ends the job.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):  # for help on a terminal that is not UTF-8
        sys.stdout.reconfigure(errors="replace")
    from deseq_mc.cli.main import main

    try:
        main(prog_name="deseq-mc")
    except SystemExit as ending:
        if ending.code == 0:  # Every output is flushed, and the next step of a pipe is waiting for the exit.
            os._exit(0)
        raise


if __name__ == "__main__":
    run()
