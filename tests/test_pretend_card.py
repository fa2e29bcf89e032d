"""The GPU path on a pretend card. It shows that every tensor is where it must be, and nothing of a real card."""

from functools import partial

import numpy as np
import pytest
import torch

from pretend_card import pretend_cards
from projects import CHECKOUT, checked, picture
from talktag.encoders import image_encoder, text_encoder
from talktag.encoders.embedder import Embedder
from talktag.encoders.loading import freeze
from talktag.learners.image_network import hardware_for
from talktag.machine import hardware
from talktag.machine.batches import run_batches
from talktag.machine.checkpoints import fetch
from talktag.machine.hardware import choose_hardware
from talktag.model.folder import load_models
from talktag.settings.inputs import InputSpec
from talktag.tagger import Tagger

TEXTS = ["two lobes\tno core", "one round\tblob", "curved tails\tswept back by gas"]
# No stack is ever closed, so the cards last as long as the job.
IN_EACH_JOB = f"""
import contextlib, pathlib, sys
sys.path.append({str(CHECKOUT / "tests")!r})
import pretend_card
pretend_card.kept = contextlib.ExitStack()
pretend_card.kept.enter_context(pretend_card.pretend_cards(pathlib.Path("locks").absolute(), count=2))
"""


def embed(encoders, folder, device, role, **spec):
    picture("bent", 0).save(folder / "bent.png")
    spec = InputSpec(checkpoint=fetch(str(encoders / role)), **spec)
    items = checked(folder / "bent.png") if spec.preprocessing else TEXTS
    return Embedder(spec, choose_hardware(device, "float32"), None)(items)


@pytest.mark.parametrize(
    ("role", "spec"),
    [
        ("image", {"pooling": "first", "preprocessing": {}}),
        ("fine_tune", {"pooling": "mean", "preprocessing": {"size": 32}}),
        ("text", {"pooling": "first"}),
        ("text", {"pooling": "mean"}),
        ("pair", {"pooling": "pair"}),
    ],
)
def test_encoders_give_the_cpus_vectors(encoders, tmp_path, role, spec):
    with pretend_cards(tmp_path, count=2):
        found = embed(encoders, tmp_path, "cuda:1", role, **spec)
    np.testing.assert_allclose(found, embed(encoders, tmp_path, "cpu", role, **spec), atol=1e-4)


def test_on_a_mac_the_threads_that_decode_images_keep_off_the_gpu(encoders, tmp_path, monkeypatch):
    with pretend_cards(tmp_path), monkeypatch.context() as patch:
        patch.setattr(torch.backends.mps, "is_available", lambda: True)
        found = embed(encoders, tmp_path, "mps", "image", pooling="first", preprocessing={})
    np.testing.assert_allclose(
        found, embed(encoders, tmp_path, "cpu", "image", pooling="first", preprocessing={}), atol=1e-4
    )


@pytest.mark.parametrize("name", ["paper", "tuned", "../model_format_2/catalogue"])
def test_stored_models_give_the_cpus_probabilities(tmp_path, monkeypatch, name):
    def predict(device):
        tagger = Tagger.load(name, device, "float32")
        return tagger.predict(dict.fromkeys(tagger.images, ["radio.png", None]), TEXTS[:2])["probability"]

    monkeypatch.chdir(CHECKOUT / "tests/model_format_1")
    with pretend_cards(tmp_path, count=2):
        found = predict("cuda:1")
    np.testing.assert_allclose(found, predict("cpu"), atol=1e-3)


def test_a_small_single_network_tags_on_the_cpu_and_is_never_rounded_on_a_card(tmp_path):
    with pretend_cards(tmp_path):
        small, whole = (Tagger.load(CHECKOUT / f"tests/model_format_{each}/catalogue") for each in (5, 3))
        spec = small.trained.models[0].learners[0].spec
        cores, card = (each.hardware_for(each.trained.models[0]) for each in (small, whole))
        assert (cores.device, cores.dtype) == ("cpu", torch.float32)
        assert (card.device, card.dtype) == ("cuda:0", torch.bfloat16) and small.encoding.hardware == card
        assert hardware_for(spec, whole.hardware).dtype == torch.float32


def test_the_workflow_fine_tunes_and_tags(project):
    project.config |= {"device": "cuda:1", "precision": "float32", "recipes": ["tuned"]}
    project.dataset["images"].append({"name": "optical", "path": "images/{id}.png", "kind": "sky"})
    project.dataset["predict"] = {"single_network": True}
    (project.folder / "locks").mkdir()
    run = project.run(
        "results/sky/predictions/catalogue.parquet", env=project.warm | {"BEFORE_EACH_SCRIPT": IN_EACH_JOB}
    )
    tagged = project.read("predictions/catalogue.parquet")
    bent = tagged["subject_id"].astype(int) % 4 == 2
    (single,) = (each for each in load_models(project.results / "model").models if each.is_distilled)
    assert single.familiarity.spreads.keys() == {"radio", "optical", "radio+optical"}
    assert run.jobs["fine_tune"] and tagged["p_bent"][bent].mean() > 2 * tagged["p_bent"][~bent].mean()


def test_the_check_for_a_real_card_passes_a_right_one_and_fails_a_wrong_one(encoders, tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(CHECKOUT / "benchmarks")
    import check_gpu

    def agrees():
        load = partial(check_gpu.encoder, InputSpec(checkpoint=fetch(str(encoders / "text"))), [*TEXTS, "a blob"])
        return check_gpu.compare("text", load, "cuda:0", 4, check_gpu.VECTOR_LIMITS, relative=True)

    def spoil(model, card):
        freeze(model, card)
        with card.turn():
            model.embeddings.LayerNorm.bias += 0.1 * (card.kind == "cuda")

    monkeypatch.setattr(hardware, "_fastest_precision", lambda device: "float32")
    with pretend_cards(tmp_path):
        assert agrees()
        monkeypatch.setattr(text_encoder, "freeze", spoil)
        assert not agrees() and "BEYOND" in capsys.readouterr().out
    with pretend_cards(tmp_path, count=0), pytest.raises(SystemExit, match="nothing was checked"):
        check_gpu.main("auto", 4, None)


def test_a_network_that_is_left_on_the_cpu_is_noticed(encoders, tmp_path, monkeypatch):
    monkeypatch.setattr(image_encoder, "freeze", lambda *_: None)
    with pretend_cards(tmp_path), pytest.raises(RuntimeError, match="same device"):
        embed(encoders, tmp_path, "cuda", "image", pooling="first", preprocessing={})


def test_mistakes_are_noticed_in_other_threads_too(tmp_path):
    with pretend_cards(tmp_path):
        card = choose_hardware("cuda", "float32")
        with pytest.raises(TypeError, match="numpy"):
            list(run_batches([0], lambda _: torch.ones(2).to(card.device).numpy(), None, card))
        with pytest.raises(AssertionError, match="outside a turn"):
            torch.ones(2, device=card.device)
