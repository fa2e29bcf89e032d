"""Runs Snakemake and each script in a fork of one process that has the libraries loaded, as that is most of their time.

The fork takes over the caller's streams, folder, environment, process group, signals and file-size limit. For any
workflow but the checkout's it loads talktag afresh, so that it runs the code that the workflow chose.
"""

import atexit
import gc
import importlib
import json
import logging
import os
import re
import resource
import runpy
import signal
import socket
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
SCRIPTS = CHECKOUT / "workflow_scripts"
LIBRARIES = """pandas pyarrow.parquet pyarrow.dataset pydantic.main jinja2 requests astropy.io.fits astropy.table
astropy.coordinates matplotlib.figure matplotlib.backends.backend_agg matplotlib.backends.backend_pdf sklearn.metrics
sklearn.svm sklearn.decomposition sklearn.feature_extraction.text spacy.lang.en torch torch._dynamo
transformers.models.auto.modeling_auto transformers.models.auto.tokenization_auto transformers.models.bert.modeling_bert
transformers.models.vit.modeling_vit transformers.models.resnet.modeling_resnet
snakemake.iocontainers snakemake.logging snakemake.cli snakemake.executors.local"""


def load():
    sys.dont_write_bytecode = False  # or each fork compiles the rest of talktag again
    sys.path[0] = str(SCRIPTS)
    for name in LIBRARIES.split():
        importlib.import_module(name)
    sys.modules["snakemake.cli"].get_argument_parser()  # finds the plugins
    for rules in CHECKOUT.glob("rules/*.smk"):
        exec("\n".join(re.findall(r"^from talktag.*", rules.read_text(), re.M)), {})
    importlib.import_module("talktag.workflow.job")
    sys.modules["talktag.machine.digests"].code_digest(
        *(f"{path.parent.name}.{path.stem}" for path in SCRIPTS.glob("*/*.py"))
    )
    del sys.path[0]


def pass_on_signals(caller):
    """The fork also dies with its caller."""
    while True:
        os.kill(os.getpid(), (caller.read(1) or [signal.SIGKILL])[0])


def take_over(caller):
    _, streams, *_ = socket.recv_fds(caller, 1, 3)
    sys.argv, folder, environment, group, file_size = json.loads((said := caller.makefile("rb")).readline())
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdout, sys.stderr = (open(number, "w", 1, closefd=False) for number in (1, 2))  # noqa: SIM115
    os.chdir(folder)
    os.setpgid(0, group)
    os.environ.clear()
    os.environ.update(environment)
    resource.setrlimit(resource.RLIMIT_FSIZE, file_size)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=pass_on_signals, args=[said], daemon=True).start()
    atexit._clear()
    sys.path[:0] = environment["PYTHONPATH"].split(os.pathsep)


def run():
    is_snakemake = sys.argv[0] == "-m"
    if not (str(CHECKOUT / "Snakefile") in sys.argv if is_snakemake else sys.path[0] == str(SCRIPTS)):
        for name in [name for name in sys.modules if name.partition(".")[0] == "talktag"]:
            del sys.modules[name]
    try:
        if is_snakemake:
            runpy.run_module("snakemake", run_name="__main__", alter_sys=True)
        else:
            exec(os.environ.get("BEFORE_EACH_SCRIPT", ""), {})
            runpy.run_path(sys.argv[0], run_name="__main__")
        return b"0"
    except SystemExit as stop:
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
        return b"1" if stop.code else b"0"
    except BaseException:
        traceback.print_exc()
        return b"1"
    finally:
        atexit._run_exitfuncs()
        logging.shutdown()
        sys.stdout.flush()
        sys.stderr.flush()


def reap(*_):
    """Rather than ignoring the signal, so that `time` counts the forks."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


if __name__ == "__main__":
    listener = socket.socket(fileno=int(sys.argv[1]))
    load()
    gc.freeze()
    signal.signal(signal.SIGCHLD, reap)
    while caller := listener.accept()[0]:
        if os.fork() == 0:
            try:
                take_over(caller)
                caller.send(run())
            finally:
                os._exit(0)
        caller.close()
