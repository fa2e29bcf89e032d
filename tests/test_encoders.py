import shutil

import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers
from PIL import Image

from projects import checked, picture
from talktag.encoders import embedder
from talktag.encoders.embedder import Embedder
from talktag.errors import InputError
from talktag.machine.batches import Halving
from talktag.machine.checkpoints import fetch
from talktag.machine.hardware import choose_hardware
from talktag.settings.inputs import InputSpec

EXACT = choose_hardware("cpu", "float32")
TEXTS = ["two lobes and no core", "", "one round blob", "two lobes and no core", "curved tails " * 400]
FIRST, IMAGE = {"pooling": "first"}, {"pooling": "first", "preprocessing": {}}


def embedding(checkpoint, spec, hardware, cache):
    return Embedder(InputSpec(checkpoint=checkpoint, **spec), hardware, cache)


@pytest.fixture
def images(tmp_path):
    paths = [str(tmp_path / f"{index}.png") for index in range(3)]
    for index, path in enumerate(paths):
        picture("bent", index).save(path)
    return checked(*paths)


def pixels(images, size, mean, std):
    arrays = [
        np.asarray(Image.open(each.path).convert("F").resize((size, size), Image.BILINEAR)) / 255 for each in images
    ]
    return (torch.tensor(np.array(arrays))[:, None] - torch.tensor(mean).view(3, 1, 1)) / torch.tensor(std).view(
        3, 1, 1
    )


IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


@torch.no_grad()
def test_text_vectors_are_those_of_plain_transformers(encoders):
    folder = encoders / "text"
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(
        TEXTS, padding=True, truncation=True, max_length=512, return_tensors="pt"
    )
    states = transformers.AutoModel.from_pretrained(folder)(**tokens).last_hidden_state
    np.testing.assert_allclose(embedding(fetch(str(folder)), FIRST, EXACT, None)(TEXTS), states[:, 0], atol=1e-4)
    mask = tokens["attention_mask"][..., None]
    means = embedding(fetch(str(folder)), {"pooling": "mean"}, EXACT, None)([*TEXTS, TEXTS[-1] + "blob " * 200])
    np.testing.assert_allclose(means[:4], ((states * mask).sum(1) / mask.sum(1))[:4], atol=1e-4)
    assert np.abs(means[4] - means[5]).max() > 0.05, "words past 512 tokens must count"


@torch.no_grad()
def test_logits_of_pairs_are_those_of_plain_transformers(encoders):
    pairs = [("two lobes", "no core"), ("gas", "curved"), ("two", "lobes no core"), ("round blob", "no host")]
    folder = encoders / "pair"
    found = embedding(fetch(str(folder)), {"pooling": "pair"}, EXACT, None)(list(map("\t".join, pairs)))
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(pairs, padding=True, return_tensors="pt")
    expected = transformers.AutoModelForSequenceClassification.from_pretrained(folder)(**tokens).logits
    np.testing.assert_allclose(found, expected, atol=1e-4)


@torch.no_grad()
def test_image_vectors_are_those_of_plain_transformers(encoders, images):
    expected = transformers.AutoModel.from_pretrained(encoders / "image")(pixels(images, 32, *IMAGENET))
    found = embedding(fetch(str(encoders / "image")), IMAGE, EXACT, None)(images)
    np.testing.assert_allclose(found, expected.last_hidden_state[:, 0], atol=1e-4)


@torch.no_grad()
def test_torchvision_weights_file(tmp_path, images):
    network = torchvision.models.vit_b_32().eval()
    torch.save(network.state_dict(), tmp_path / "vit.pth")
    network.heads = torch.nn.Identity()
    found = embedding(fetch(f"torchvision:vit_b_32:{tmp_path}/vit.pth"), IMAGE, EXACT, None)(images)
    np.testing.assert_allclose(found, network(pixels(images, 224, *IMAGENET)), atol=1e-3)
    with pytest.raises(InputError, match="not a weights file of torchvision's 'resnet18'"):
        embedding(fetch(f"torchvision:resnet18:{tmp_path}/vit.pth"), IMAGE, EXACT, None)(images)


@pytest.mark.parametrize("architecture", ["test_resnet", "test_vit"])
def test_timm_folder_at_another_size(tmp_path, images, architecture):
    network = timm.create_model(architecture)
    timm.models._hub.save_for_hf(network, tmp_path / "timm", safe_serialization=True)
    found = embedding(fetch(str(tmp_path / "timm")), {"pooling": "first", "preprocessing": {"size": 96}}, EXACT, None)(
        images
    )
    assert found.shape == (3, network.num_features) and len(np.unique(found, axis=0)) == 3


def test_a_vector_does_not_depend_on_its_batch_or_the_cores(encoders):
    checkpoint, texts = fetch(str(encoders / "text")), [f"one round {word}" for word in ("blob", "core", "host")]
    together = embedding(checkpoint, FIRST, choose_hardware("cpu", threads=2), None)(texts)
    alone = embedding(checkpoint, FIRST, choose_hardware("cpu", threads=1), None)(texts[:1])
    np.testing.assert_allclose(together[:1], alone, atol=1e-5)


def test_nothing_new_loads_no_model(encoders, tmp_path, monkeypatch):
    checkpoint = fetch(str(encoders / "text"))
    first = embedding(checkpoint, FIRST, EXACT, tmp_path)(TEXTS)
    monkeypatch.setattr(embedder, "TextEncoder", None)
    np.testing.assert_array_equal(embedding(checkpoint, FIRST, EXACT, tmp_path)(TEXTS[::-1]), first[::-1])


def test_the_key_covers_weights_preprocessing_and_precision_but_not_the_name(encoders, tmp_path):
    def folder(source, spec=IMAGE, hardware=EXACT):
        return embedding(fetch(str(source)), spec, hardware, tmp_path).store.folder

    copy = shutil.copytree(encoders / "image", tmp_path / "copy")
    assert folder(copy) == folder(encoders / "image")
    others = [
        folder(copy),
        folder(copy, IMAGE | {"preprocessing": {"power": 2}}),
        folder(copy, hardware=choose_hardware("cpu", "bfloat16")),
    ]
    (copy / "model.safetensors").write_bytes((copy / "model.safetensors").read_bytes()[:-1] + b"x")
    assert len({*others, folder(copy)}) == 4


def test_a_damaged_file_is_recomputed(encoders, tmp_path):
    def embed():
        return embedding(fetch(str(encoders / "text")), FIRST, EXACT, tmp_path)(TEXTS)

    first = embed()
    (path,) = tmp_path.rglob("*.sqlite")
    path.write_bytes(path.read_bytes()[:300])
    np.testing.assert_array_equal(embed(), first)


@pytest.mark.parametrize("error", [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory (MPS allocated")])
def test_the_batch_is_halved_when_memory_runs_out(error):
    sizes = []

    def small_card(batch):
        sizes.append(len(batch))
        if len(batch) > 2:
            raise error
        return 2 * batch

    model, batch = Halving(small_card, EXACT), torch.arange(8.0)[:, None]
    assert model(batch).tolist() == model(batch).tolist() == (2 * batch).tolist()
    assert sizes == [8, 4, *[2] * 8]


def test_an_encoder_of_the_wrong_kind_is_refused(encoders, images):
    with pytest.raises(InputError, match="does not take text"):
        embedding(fetch(str(encoders / "image")), FIRST, EXACT, None)(TEXTS)
    with pytest.raises(InputError, match="does not take images"):
        embedding(fetch(str(encoders / "text")), IMAGE, EXACT, None)(images)
