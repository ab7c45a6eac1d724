"""A `deseq-mc` for shell scripts that is forked from a process which has imported everything.

Imports are most of a small run, and the manual has over a hundred commands. Each still gets a process of its
own, with the shell's folder, pipes and exit code.
"""

import gc
import json
import os
import pkgutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

# What the package imports only when it needs it.
LIBRARIES = [
    "matplotlib.backends.backend_agg",
    "matplotlib.figure",
    "pandas",
    "pyarrow.parquet",
    "xlsxwriter",
]
CLIENT = """#!/bin/sh
exec "{python}" -I -S -c '
import json, os, socket, sys
with socket.socket(socket.AF_UNIX) as server:
    here = os.getcwd()
    os.chdir(sys.argv[1])  # The address of a socket must be short.
    server.connect("socket")
    socket.send_fds(server, [json.dumps([here, sys.argv[2:]]).encode()], [0, 1, 2])
    sys.exit(server.recv(1)[0])
' "{folder}" "$@"
"""


@contextmanager
def forking_command(folder):
    """Put a `deseq-mc` into the folder, and serve it for as long as the context lasts."""
    client = folder / "deseq-mc"
    client.write_text(CLIENT.format(python=sys.executable, folder=folder))
    client.chmod(0o755)
    # BLAS reads its number of threads on import, and threads do not survive a fork.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    start = [sys.executable, "-P", Path(__file__).resolve()]
    with subprocess.Popen(start, cwd=folder, env=environment, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline() == b"ready\n"
            yield
        finally:
            server.terminate()


def serve():
    package = import_module("deseq_mc")
    for name in LIBRARIES + [module.name for module in pkgutil.walk_packages(package.__path__, "deseq_mc.")]:
        import_module(name)
    gc.freeze()
    with socket.create_server("socket", family=socket.AF_UNIX) as listener:
        print("ready", flush=True)
        running = []
        while True:
            with listener.accept()[0] as client:
                running.append(os.fork() or answer(client))
            running = [child for child in running if not os.waitpid(child, os.WNOHANG)[0]]


def answer(client):
    """Run the client's command in a child, and send back its exit code. Neither process returns."""
    request, streams, *_ = socket.recv_fds(client, 2**16, 3)
    if child := os.fork():
        client.send(bytes([os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) % 256]))
        os._exit(0)
    folder, sys.argv[1:] = json.loads(request)
    os.chdir(folder)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    # The old objects remember whether the server's own streams could seek.
    sys.stdin, sys.stdout = os.fdopen(0, closefd=False), os.fdopen(1, "w", closefd=False)
    import_module("deseq_mc.__main__").run()


if __name__ == "__main__":
    serve()
