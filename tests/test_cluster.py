"""The workflow on a real one-node Slurm. It needs root, and Debian's slurm-wlm and munge."""

import os
import socket
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from projects import BLOBS, CHECKOUT, REMARKS
from tiles import write_tile

pytestmark = pytest.mark.cluster
# `srun` inside a job looks nowhere else.
SLURM_CONF = Path("/etc/slurm/slurm.conf")
SETTINGS = """ClusterName=talktag
SlurmctldHost={host}(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
MinJobAge=43200
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs={cores} RealMemory=64000
PartitionName=test Nodes={host} Default=YES State=UP
"""


@pytest.fixture
def slurm(tmp_path_factory):
    assert not SLURM_CONF.exists(), f"{SLURM_CONF} is there already, and this test never overwrites it"
    folder = tmp_path_factory.mktemp("slurm")
    (folder / "munge.key").write_bytes(os.urandom(128))
    munge = [
        f"--{name}={folder}/munge.{end}"
        for name, end in (("key-file", "key"), ("socket", "socket"), ("pid-file", "pid"), ("seed-file", "seed"))
    ]
    SLURM_CONF.write_text(
        SETTINGS.format(host=socket.gethostname().partition(".")[0], folder=folder, cores=os.cpu_count())
    )
    daemons = []
    try:
        for command in (["munged", "--foreground", "--force", *munge], ["slurmctld", "-D"], ["slurmd", "-D"]):
            daemons.append(subprocess.Popen(command))
            time.sleep(2)
        deadline = time.monotonic() + 60
        while subprocess.run(["sinfo", "-h", "-o", "%t"], capture_output=True, text=True).stdout.strip() != "idle":
            assert time.monotonic() < deadline, "Slurm did not start"
            time.sleep(1)
        yield
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait(30)
        SLURM_CONF.unlink()


def put_on_mosaics(project):
    """The subjects' shapes on three simulated tiles, in place of their files."""
    catalogue = pd.read_csv(project.data / "catalogue.csv")
    index = catalogue.index.to_numpy()
    catalogue["RA"], catalogue["Dec"] = 150 + index % 3 + index // 3 % 7 / 60, index // 21 / 60
    catalogue.to_csv(project.data / "catalogue.csv", index=False)
    for tile in range(3):
        blobs = [
            (row.RA + (16 - x) / 2400, row.Dec + (16 - y) / 2400, 1, 3)
            for row in catalogue[tile::3].itertuples()
            for x, y in BLOBS[[*REMARKS, None][row.Index % 4]]
        ]
        write_tile(project.data / f"tiles/{tile}.fits", 150.05 + tile, 0.04, blobs, side=300, seed=tile)
    project.dataset["images"] = [{"name": "radio", "kind": "radio", "mosaics": "tiles/*.fits", "size": "48 arcsec"}]


def test_three_shards_of_mosaics_on_slurm_equal_a_local_run(slurm, project, tmp_path):
    put_on_mosaics(project)
    local = project.fresh_copy(tmp_path / "local")
    project.config |= {"shards": 3, "device": "cpu"}
    options = ["--profile", CHECKOUT / "profiles/slurm", "--max-threads", "1"]
    options += ["--slurm-status-command", "squeue", "--slurm-no-account", "--retries", "0"]
    options += ["--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1"]
    run = project.run("tables", "predict", *options, cores=None, timeout=2400, env={})
    submitted = subprocess.run(["squeue", "-h", "-t", "COMPLETED"], capture_output=True, text=True).stdout.splitlines()
    assert run.jobs["embed_shard"] == 12 and 12 < len(submitted) < sum(run.jobs.values())
    tagged = project.read("predictions/catalogue.parquet")
    assert run.jobs["tag_shard"] == 3 and len(tagged) == 115 and (tagged["problem"] == "").all()

    local.run("tables", "predict")
    for name in (
        f"embeddings/{recipe}/{input}.parquet" for recipe in ("paper", "tuned") for input in ("text", "radio")
    ):
        np.testing.assert_allclose(*(np.stack(each.read(name)["embedding"]) for each in (project, local)), atol=1e-5)
    for name, column in (("tables/summary.csv", "value"), ("predictions/tags.parquet", "probability")):
        np.testing.assert_allclose(project.read(name)[column], local.read(name)[column], atol=0.01)
