import os
import resource
import signal
import subprocess
import time

import numpy as np

EMBEDDINGS = "results/sky/embeddings/paper/radio.parquet"
# Loaded by every Python process of the run: it makes an embedding job save at once and then hang.
STALL = """
import sys
if "embed_shard" in sys.argv[0]:
    import time
    from talktag.embeddings import store
    write = store.Store._write
    store.ROWS_PER_FILE = 30
    store.Store._write = lambda *arguments: (write(*arguments), time.sleep(600))
"""


def vectors(project):
    return np.stack(project.read("embeddings/paper/radio.parquet")["embedding"])


def test_a_killed_embedding_job_resumes(project, tmp_path):
    (tmp_path / "stall").mkdir()
    (tmp_path / "stall/sitecustomize.py").write_text(STALL)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "stall")}
    run = subprocess.Popen(project.command(EMBEDDINGS), cwd=project.folder, env=environment, start_new_session=True)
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
