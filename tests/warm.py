"""An `svct` for scripts and Makefiles under test, which forks each command from one warm process.

Importing torch takes longer than a small command does. Run as a script, this is that process.
"""

import gc
import importlib
import json
import os
import pkgutil
import select
import signal
import socket
import sys
import traceback

# The path of a socket may not be long, so both ends name it from its folder.
CLIENT = """#!/bin/sh
'''exec' "{python}" -S "$0" "$@"
'''
import json, os, socket, sys
request = json.dumps([sys.argv[1:], os.getcwd(), dict(os.environ)]).encode()
os.chdir(os.path.dirname(__file__))
with socket.socket(socket.AF_UNIX) as server:
    server.connect("socket")
    socket.send_fds(server, [b"."], [0, 1, 2])
    server.sendall(request + b"\\n")
    sys.exit(int(server.recv(8) or 70))
"""
SLOW_IMPORTS = ("zarr", "torch._dynamo", "matplotlib.backends.backend_agg")


def answer(client):
    from svct_tools.cli.main import main

    for number, stream in enumerate(socket.recv_fds(client, 1, 3)[1]):
        os.dup2(stream, number)
    sys.argv[1:], folder, environment = json.loads(client.makefile().readline())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    status = 1
    try:
        main()
    except SystemExit as stop:
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
        else:
            status = stop.code or 0
    except BaseException:
        traceback.print_exc()
    sys.stdout.flush()
    sys.stderr.flush()
    client.sendall(b"%d" % status)


def serve():
    """Until standard input closes."""
    import svct_tools

    ours = (module.name for module in pkgutil.walk_packages(svct_tools.__path__, "svct_tools."))
    for name in (*SLOW_IMPORTS, *ours):
        if not name.endswith("__main__"):
            importlib.import_module(name)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("socket")
        server.listen()
        print("ready", flush=True)
        while sys.stdin not in select.select([server, sys.stdin], [], [])[0]:
            with server.accept()[0] as client:
                if os.fork() == 0:
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    answer(client)
                    os._exit(0)


if __name__ == "__main__":
    sys.path[0] = os.path.dirname(sys.path[0])  # noqa: PTH120
    serve()
