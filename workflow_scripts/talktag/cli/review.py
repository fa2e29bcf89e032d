"""`talktag review`: serving the page on which a person judges subjects."""

import errno
import logging
import os
import secrets
import socket
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from talktag.cli.options import Command, as_option, read_configuration
from talktag.errors import InputError

if TYPE_CHECKING:
    from talktag.review.session import Session

HOST, USUAL_PORT = "127.0.0.1", 8765


@click.command(cls=Command)
@click.option("--configfile", "configfiles", multiple=True, metavar="FILE", help="Without one, the demo's results.")
@click.option("--dataset", metavar="NAME", help="Needed if the configuration has several.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help=f"By default {USUAL_PORT}, or any free one.")
@click.option("--reviewer", default="", metavar="NAME", help="Kept with your verdicts, where several people judge.")
def command(configfiles: Sequence[str], dataset: str | None, port: int | None, reviewer: str) -> None:
    """Check a sample, find more of a tag, search, or look at the unusual, in your browser.

    Start it in the folder that holds results/. Verdicts go to verdicts/<dataset>.csv, where the next run reads them.
    """
    from waitress.server import create_server

    from talktag.review.app import create_app

    with _listening(port) as listener:
        session, token = open_session(configfiles, dataset, reviewer), secrets.token_urlsafe(24)
        hub = os.environ.get("JUPYTERHUB_SERVICE_PREFIX", "")
        server = create_server(create_app(session, token, hub), sockets=[listener], threads=6, ident="talktag")
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a grid of images always queues
        port = listener.getsockname()[1]
        _keep_output_private()
        elsewhere = f"From another machine, first run there: ssh -N -L {port}:{HOST}:{port} {socket.gethostname()}\n"
        if hub:
            elsewhere += f"On JupyterHub, put this after the hub's host name instead: {hub}proxy/{port}/{token}/\n"
        print(
            f"Open this address, and keep it to yourself:\n\n    http://{HOST}:{port}/{token}/\n\n{elsewhere}"
            f"Each verdict is saved at once to {session.book.own}. Stop with Ctrl-C.",
            flush=True,
        )
        server.run()


def open_session(configfiles: Sequence[str], name: str | None = None, reviewer: str = "") -> "Session":
    from talktag.explore.explorer import Explorer
    from talktag.files.outputs import read_json
    from talktag.labels.verdict_files import meaning_among
    from talktag.review.checking import Check
    from talktag.review.session import Session
    from talktag.review.verdicts import VerdictBook
    from talktag.settings.sections import WILDCARD, TagNames
    from talktag.workflow import layout
    from talktag.workflow.plan import Plan

    plan = Plan(read_configuration(configfiles))
    if name is None and len(plan.datasets) == 1:
        (name,) = plan.datasets
    if name is None or name not in plan.datasets:
        raise InputError(f"--dataset: choose one of {', '.join(plan.datasets)}.")
    dataset, results = plan.datasets[name], layout.at(layout.RESULTS, name)
    options = as_option(configfiles)
    try:
        explorer = Explorer.load(results)
    except InputError as error:
        first = "talktag all" if plan.demo else f"talktag explore{options}"
        raise InputError(f"{results} has no index yet. Run `{first}` in this folder first.") from error
    own, chosen = layout.at(layout.VERDICTS, name), layout.at(layout.TARGETS, name)
    listed = {target.name: target.spellings for target in dataset.tags.targets}
    targets = read_json(chosen) if chosen.exists() else {}
    names = [each for spellings in (targets | listed).values() for each in spellings if WILDCARD not in each]
    meaning = meaning_among(TagNames(names=names, corrections=dataset.tags.corrections), dataset.tags.encoding)
    book = VerdictBook(own, dataset.verdicts or [], dataset.tags.encoding, reviewer, explorer.subject_ids, meaning)
    return Session(
        name=name,
        explorer=explorer,
        book=book,
        checks=[
            Check(each, book, results / "predictions/catalogue.parquet", chosen) for each in plan.samples(name).values()
        ],
        targets=list(listed or targets),
        targets_listed=bool(listed),
        model_given=bool(dataset.model),
        link=dataset.forum.link if dataset.forum else None,
        options=options,
    )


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
