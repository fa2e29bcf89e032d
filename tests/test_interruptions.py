import os
import resource
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from projects import assert_same

EMBEDDINGS = "results/sky/embeddings/paper/radio.parquet"
# Makes an embedding job save at once and then hang.
STALL = """
import sys
if "embed_shard" in sys.argv[0]:
    import time
    from talktag.machine import store
    write = store.Store._write
    store.ROWS_PER_FILE = 30
    store.Store._write = lambda *arguments: (write(*arguments), time.sleep(600))
"""
# Each script meets a full disk once. Another time, its first file is cut in half and the whole run is killed.
SABOTAGE = """
import errno, os, pathlib, signal, sys
replace = os.replace

def first_time(fault):
    script = sys.argv[0].split(".")[-2]
    try:
        pathlib.Path("faults", f"{script}.{fault}").touch(exist_ok=False)
    except FileExistsError:
        return False
    return True

def sabotaged(source, target, **options):
    ours = str(source).endswith(".partial")
    if ours and first_time("full"):
        raise OSError(errno.ENOSPC, "No space left on device")
    replace(source, target, **options)
    if ours and first_time("killed"):
        if "lock.yaml" not in str(target):  # no output, so Snakemake would not know it for unfinished
            os.truncate(target, os.path.getsize(target) // 2)
        os.killpg(0, signal.SIGKILL)

os.replace = sabotaged
"""


def vectors(project):
    return np.stack(project.read("embeddings/paper/radio.parquet")["embedding"])


def test_a_killed_embedding_job_resumes(project, tmp_path):
    environment = os.environ | project.warm | {"BEFORE_EACH_SCRIPT": STALL}
    run = subprocess.Popen(project.command(EMBEDDINGS), cwd=project.folder, env=environment, process_group=0)
    try:
        deadline = time.monotonic() + 300
        while not project.encoded():
            assert run.poll() is None and time.monotonic() < deadline
            time.sleep(0.2)
        assert "Another run is writing results/sky" in project.run(EMBEDDINGS, check=False).error
    finally:
        os.killpg(run.pid, signal.SIGKILL)
        run.wait()

    project.run(EMBEDDINGS)
    log = (project.folder / "logs/sky/embed.paper.radio.0-of-1.log").read_text()
    assert f"30 in the store, {len(vectors(project)) - 30} to encode" in log
    clean = project.fresh_copy(tmp_path / "clean")
    clean.config["shards"] = 2
    clean.run(EMBEDDINGS)
    np.testing.assert_allclose(vectors(project), vectors(clean), atol=1e-5)


def test_a_full_disk_leaves_no_half_written_file(project, tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    project.run("results/sky/audit/funnel.csv", "results/sky/audit/tags.csv")
    assert "Free some space" in project.run("audit", check=False, preexec_fn=small_disk).error
    assert not list(project.results.glob("audit/figure*")) and not list(project.results.rglob("*.partial"))
    project.run("audit")
    assert (project.results / "audit/figure_2.png").read_bytes().endswith(b"IEND\xaeB`\x82")


def test_a_kill_and_a_full_disk_in_every_stage_end_as_a_clean_run(project, tmp_path):
    project.config["recipes"] = ["tuned"]
    targets, faults = ("all", "predict"), tmp_path / "faults"
    faults.mkdir()
    environment, clean = project.warm | {"BEFORE_EACH_SCRIPT": SABOTAGE}, project.fresh_copy(tmp_path / "clean")
    with ThreadPoolExecutor() as pool:
        clean_run, met = pool.submit(clean.run, *targets, cores=1), []
        options = {"cores": 1, "check": False, "env": environment, "process_group": 0}
        while (run := project.run(*targets, "--keep-going", **options)).failed:
            assert "Traceback" not in run.output and sorted(faults.iterdir()) != met, run.output
            met = sorted(faults.iterdir())
    scripts = set(clean_run.result().jobs) - {*targets, "audit_split"}
    assert {path.stem for path in faults.glob("*.full")} == {path.stem for path in faults.glob("*.killed")} == scripts
    assert_same(project.tables(), clean.tables())
    for path in clean.results.rglob("*.png"):
        assert path.read_bytes() == (project.results / path.relative_to(clean.results)).read_bytes()
    assert (project.results / "report.html").read_text().endswith("</html>")
