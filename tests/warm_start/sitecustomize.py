"""With this folder on PYTHONPATH, Snakemake and its scripts are handed to the server in `server.py`."""

import os
import sys

if "WARM_START" in os.environ and (".snakemake/scripts/" in sys.argv[0] or sys.orig_argv[1:3] == ["-m", "snakemake"]):
    import json
    import resource
    import signal
    import socket

    with socket.socket(socket.AF_UNIX) as server:
        server.connect(os.environ["WARM_START"])
        state = [
            sys.argv,
            os.path.realpath("."),
            dict(os.environ),
            os.getpgrp(),
            resource.getrlimit(resource.RLIMIT_FSIZE),
        ]
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group
        signal.signal(signal.SIGTERM, lambda number, _: server.send(bytes([number])))
        socket.send_fds(server, [b"\0"], [0, 1, 2])
        server.sendall(json.dumps(state).encode() + b"\n")
        os._exit(0 if server.recv(1) == b"0" else 1)
