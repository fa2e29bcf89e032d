"""`talktag review`: serving the page on which a person judges subjects."""

import errno
import logging
import os
import secrets
import socket
import stat
import sys
from collections.abc import Sequence
from contextlib import closing, suppress

import click

from talktag.cli.options import Command
from talktag.errors import InputError

HOST, USUAL_PORT = "127.0.0.1", 8765


@click.command(cls=Command)
@click.option("--configfile", "configfiles", multiple=True, metavar="FILE", help="Without one, the demo's results.")
@click.option("--dataset", metavar="NAME", help="Needed if the configuration has several.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help=f"By default {USUAL_PORT}, or any free one.")
@click.option("--reviewer", default="", metavar="NAME", help="Kept with your verdicts, where several people judge.")
@click.option("--cores", type=click.IntRange(1), metavar="N", help="For the runs that the page starts. By default all.")
@click.option("--profile", metavar="NAME", help="A Snakemake profile for those runs, such as slurm.")
def command(
    configfiles: Sequence[str], dataset: str | None, port: int | None, reviewer: str, **for_runs: int | str | None
) -> None:
    """Judge subjects, train on your verdicts, and certify a sample, in your browser.

    Start it in the folder that holds results/. Verdicts go to verdicts/<dataset>.csv, where every run reads them.
    """
    from threadpoolctl import threadpool_limits
    from waitress.server import create_server

    from talktag.cli.reviewed import Reviewed
    from talktag.review.app import create_app
    from talktag.review.live import Review

    options = [word for name, value in for_runs.items() if value for word in (f"--{name}", str(value))]
    with (
        _listening(port) as listener,
        closing(Review(own := Reviewed(configfiles, dataset, reviewer, options))) as review,
    ):
        token = secrets.token_urlsafe(24)
        hub = os.environ.get("JUPYTERHUB_SERVICE_PREFIX", "")
        server = create_server(create_app(review, token, hub), sockets=[listener], threads=6, ident="talktag")
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a grid of images always queues
        # An answer is many small calls to NumPy. After each, it would wait for the learning thread or for a busy core.
        sys.setswitchinterval(0.0005)
        threadpool_limits(1, "blas")
        port = listener.getsockname()[1]
        _keep_output_private()
        elsewhere = f"From another machine, first run there: ssh -N -L {port}:{HOST}:{port} {socket.gethostname()}\n"
        if hub:
            elsewhere += f"On JupyterHub, put this after the hub's host name instead: {hub}proxy/{port}/{token}/\n"
        print(
            f"Open this address, and keep it to yourself:\n\n    http://{HOST}:{port}/{token}/\n\n{elsewhere}"
            f"Each verdict is saved at once to {own.verdicts}. Stop with Ctrl-C.",
            flush=True,
        )
        server.run()


def _listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return socket.create_server((HOST, 0))
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({os.strerror(error.errno or 0)})"
        raise InputError(f"--port: {port} {cause}. Choose another, or leave the option out.") from error


def _keep_output_private() -> None:
    """Under nohup or a batch system, the address lands in a log that others could read."""
    with suppress(OSError):
        if stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
            os.fchmod(sys.stdout.fileno(), 0o600)
