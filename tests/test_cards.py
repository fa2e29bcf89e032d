"""Choosing and sharing cards. A lock through another descriptor is what another process would hold."""

import os
import re
import threading
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch
import yaml

from pretend_card import pretend_cards
from projects import CHECKOUT
from talktag.errors import InputError
from talktag.machine import turns
from talktag.machine.batches import run_batches
from talktag.machine.hardware import Hardware, card_name, choose_hardware
from talktag.workflow.config import parse_config

PROFILE = (CHECKOUT / "profiles/slurm/config.yaml").read_text()
TOO_OLD = "The NVIDIA driver on your system is too old (found version 12020). Please update your GPU driver"


def is_free(device):
    descriptor = turns._open(card_name(device))
    try:
        return turns._lock_if_free(descriptor)
    finally:
        os.close(descriptor)


def test_jobs_spread_over_the_cards_and_one_may_be_named(tmp_path):
    def new_job(device):
        turns.least_used.cache_clear()
        return choose_hardware(device).device

    with pretend_cards(tmp_path, count=3):
        assert new_job(parse_config({"device": "cuda:1"}).device) == "cuda:1"
        assert [new_job(each) for each in ("auto", "cuda", "auto", "auto")] == ["cuda:0", "cuda:2", "cuda:0", "cuda:1"]
        assert choose_hardware().device == "cuda:1", "a process keeps its card"
        with pytest.raises(InputError, match="cuda:3 was asked for, but this job sees only cuda:0, cuda:1, cuda:2"):
            choose_hardware("cuda:3")


def test_a_local_run_has_cores_for_a_job_on_each_card(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1,3")
    runs = [(16, "auto"), (1, "cuda"), (800, "auto"), (None, "auto"), (16, "cuda:1"), (16, "cpu")]
    assert [turns.cores_per_card(*run, most=16) for run in runs] == [8, 1, 16, 16, 16, 16]


def test_the_slurm_profile_lists_every_gpu_rule():
    rules = (rule for path in CHECKOUT.glob("rules/*.smk") for rule in path.read_text().split("\nrule ")[1:])
    listed = yaml.safe_load(PROFILE)["set-resources"]
    assert listed.keys() == {rule.partition(":")[0] for rule in rules if "gpu=True" in rule}
    assert all(settings is listed["embed_shard"] for settings in listed.values())


def test_the_slurm_pages_gres_takes_the_place_of_gpus(project):
    plugin = pytest.importorskip("snakemake_executor_plugin_slurm.utils")
    gres = re.findall(r"```yaml\n(.*?)```", (CHECKOUT / "docs/cluster.md").read_text(), re.S)[1]
    (project.data / "config.yaml").write_text(PROFILE.replace("&gpu\n", f"&gpu\n{gres}"))
    plan = project.run("embed", "--dry-run", "--profile", project.data, cores=None).output
    (asked,) = set(re.findall(r"^rule embed_shard:\n(?: .*\n)*? +resources: (.*)", plan, re.M))
    resources = yaml.safe_load(asked.replace("=", ": ").replace(", ", "\n"))
    assert (
        plugin.set_gres_string(SimpleNamespace(resources=type("Resources", (dict,), resources)(resources)))
        == " --gres=gpu:a100:1"
    )


@pytest.mark.parametrize("choose", [choose_hardware, lambda device: parse_config({"device": device})])
def test_an_unknown_device_is_named(choose):
    with pytest.raises(InputError, match="device.*'gpu' is not a device; use auto"):
        choose("gpu")


def test_the_card_is_held_only_while_batches_run(tmp_path):
    with pretend_cards(tmp_path, count=2):
        card = choose_hardware("cuda:1", "float32")
        batches = run_batches(range(9), lambda n: ([n], torch.full((1, 2, 2), n).byte()), lambda x: x[:, 0] / 2, card)
        assert is_free("cuda:1") and torch.backends.cuda.cudnn_sdp_enabled()
        assert next(batches)[1].tolist() == [[0, 0]] and next(batches)[1].tolist() == [[0.5, 0.5]]
        with card.turn():
            assert not torch.backends.cuda.cudnn_sdp_enabled()
        assert not is_free("cuda:1") and is_free("cuda:0")
        del batches
        assert is_free("cuda:1") and torch.backends.cuda.cudnn_sdp_enabled()
        with pytest.raises(ZeroDivisionError), card.turn():
            raise ZeroDivisionError
        assert is_free("cuda:1")


@pytest.mark.parametrize("precision", ["tf32", "ieee"])
def test_float32_means_float32_whatever_a_notebook_has_set(tmp_path, precision):
    switches = (torch.backends.cudnn.conv, torch.backends.cuda.matmul)
    before = [each.fp32_precision for each in switches]
    try:
        for each in switches:
            each.fp32_precision = precision
        with pretend_cards(tmp_path), choose_hardware("cuda", "float32").turn():
            assert [each.fp32_precision for each in switches] == ["ieee", "ieee"] and torch.backends.cudnn.deterministic
        assert [each.fp32_precision for each in switches] == [precision] * 2 and not torch.backends.cudnn.deterministic
    finally:
        for each, value in zip(switches, before, strict=True):
            each.fp32_precision = value


def test_threads_take_turns_on_a_macs_gpu(tmp_path):
    mac, began = Hardware("mps", torch.float32, 2), threading.Event()

    def work():
        with mac.turn():
            began.set()

    with pretend_cards(tmp_path):
        with mac.turn(), mac.turn():
            (waiting := threading.Thread(target=work)).start()
            assert not began.wait(0.2)
        waiting.join()
    assert began.is_set()


def test_a_turn_waits_for_another_users_whatever_the_umask(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(turns, "FOLDER", tmp_path)
    theirs, ours, began = turns.Turns("card", nullcontext), turns.Turns("card", nullcontext), threading.Event()

    def work():
        with ours.take():
            began.set()

    umask = os.umask(0o077)
    with theirs.take():
        os.umask(umask)
        (waiting := threading.Thread(target=work)).start()
        while not (ours.has_waited or began.wait(0.01)):
            pass
        assert not began.is_set()
    waiting.join()
    assert began.is_set() and "takes turns" in capsys.readouterr().err
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o555]


def test_hidden_cards_and_slices_of_one(tmp_path):
    with pretend_cards(tmp_path), pytest.MonkeyPatch.context() as patch:
        names = []
        for visible in ("0", "GPU-0", "MIG-a", "MIG-GPU-0/1/0"):
            patch.setenv("CUDA_VISIBLE_DEVICES", visible)
            names.append(card_name("cuda:0"))
        assert names[0] == names[1] and len(set(names)) == 3
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        assert choose_hardware().device == "cpu"


@pytest.mark.parametrize(
    ("capability", "error", "message"),
    [
        ((7, 0), None, r"no kernels for the Pretend card (compute capability 7.0). Install torch"),
        ((8, 0), RuntimeError(TOO_OLD), "the NVIDIA driver goes up to CUDA 12.2, and torch"),
        ((8, 0), AssertionError("Torch not compiled with CUDA enabled"), "is built without CUDA. Install"),
        ((8, 0), RuntimeError("Error 803:\nunsupported display driver"), "(Error 803: unsupported display driver)"),
    ],
)
def test_a_card_that_torch_cannot_use_gives_one_line(tmp_path, capsys, capability, error, message):
    def start():
        if error:
            raise error

    with pretend_cards(tmp_path, capability=capability), pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.cuda, "init", start)
        assert choose_hardware("auto").device == "cpu"
        (line,) = capsys.readouterr().err.splitlines()
        assert line.startswith("talktag: warning: running on the CPU") and message in line
        with pytest.raises(InputError) as refused:
            choose_hardware("cuda")
        assert message in str(refused.value) and "\n" not in str(refused.value)


@pytest.mark.parametrize(("capability", "dtype"), [((7, 5), "float16"), ((8, 9), "bfloat16"), ((12, 0), "bfloat16")])
def test_cards_that_torch_has_kernels_for(tmp_path, capability, dtype):
    with pretend_cards(tmp_path, capability=capability):
        card = choose_hardware()
    assert (card.device, card.kind, card.dtype) == ("cuda:0", "cuda", getattr(torch, dtype))
