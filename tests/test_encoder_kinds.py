"""Each kind of encoder gives the vectors of its own library, or a clear refusal. The networks are tiny and random."""

import json
import shutil
from unittest.mock import Mock

import huggingface_hub
import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers as hf
from huggingface_hub import errors
from PIL import Image
from safetensors.torch import load_file, save_file

from projects import CHECKOUT, checked
from talktag.encoders.embedder import Embedder
from talktag.errors import InputError
from talktag.machine.checkpoints import fetch, verified
from talktag.machine.hardware import choose_hardware
from talktag.settings.inputs import Checkpoint, InputSpec

SHAPE = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
SHAPE["initializer_range"] = 0.2
VIT = {"image_size": 32, "patch_size": 8, **SHAPE}
SIZE = {"size": {"height": 32, "width": 32}}
PICTURE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8))


@pytest.fixture(autouse=True)
def no_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def saved(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return fetch(str(folder))


def vectors(checkpoint, items, cache=None, **spec):
    return Embedder(InputSpec(checkpoint=checkpoint, **spec), choose_hardware("cpu", "float32"), cache)(items)


@pytest.fixture
def image_vector(tmp_path):
    def of(checkpoint, picture=PICTURE):
        picture.save(tmp_path / "picture.png")
        return vectors(
            checkpoint, checked(tmp_path / "picture.png"), tmp_path / "cache", preprocessing={"repair": False}
        )

    return of


def first_token(network, pixels):
    return network.eval()(pixels).last_hidden_state[:, 0]


def processed(processor, picture=PICTURE):
    return processor(picture, return_tensors="pt")["pixel_values"]


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("ViT", {"do_normalize": False}),
        ("ViT", {"do_rescale": False}),
        ("ViT", {"rescale_factor": 1 / 127.5, "image_mean": 1.0, "image_std": 2.0}),
        ("ViT", {"do_resize": False}),
        ("EfficientNet", {"rescale_offset": True, "include_top": True}),
        ("MobileViT", {"size": {"shortest_edge": 32}, "crop_size": SIZE["size"]}),
    ],
)
def test_pixels_are_scaled_as_by_the_encoders_own_processor(tmp_path, image_vector, kind, settings):
    network, processor = hf.ViTModel(hf.ViTConfig(**VIT)), getattr(hf, f"{kind}ImageProcessor")(**SIZE | settings)
    expected = first_token(network, processed(processor))
    np.testing.assert_allclose(image_vector(saved(tmp_path, network, processor)), expected, atol=1e-4)


@pytest.mark.parametrize("nested", [False, True])
def test_a_processors_own_defaults_and_size_count(tmp_path, image_vector, nested):
    network = hf.ViTModel(hf.ViTConfig(**VIT | {"image_size": 16})).eval()
    network.save_pretrained(tmp_path)
    settings = {"image_processor_type": "ViTImageProcessor", "size": 32}
    name, content = ("processor", {"image_processor": settings}) if nested else ("preprocessor", settings)
    (tmp_path / f"{name}_config.json").write_text(json.dumps(content))
    expected = network(processed(hf.ViTImageProcessor(**SIZE)), interpolate_pos_encoding=True).last_hidden_state[:, 0]
    np.testing.assert_allclose(image_vector(fetch(str(tmp_path))), expected, atol=1e-4)


def test_a_processor_that_states_no_size_leaves_it_to_the_network(tmp_path, image_vector):
    network = hf.ViTModel(hf.ViTConfig(**VIT))
    (tmp_path / "preprocessor_config.json").write_text('{"do_normalize": false}')
    expected = first_token(network, processed(hf.ViTImageProcessor(do_normalize=False, **SIZE)))
    np.testing.assert_allclose(image_vector(saved(tmp_path, network)), expected, atol=1e-4)


def test_a_stored_model_keeps_the_scaling_that_it_learned_with(tmp_path, image_vector):
    network = hf.ViTModel(hf.ViTConfig(**VIT))
    today = saved(tmp_path, network, hf.ViTImageProcessor(do_normalize=False, **SIZE))
    stored = Checkpoint(name=today.name, location="moved", digest=today.digest)
    expected = first_token(network, processed(hf.ViTImageProcessor(**SIZE)))
    assert np.abs(image_vector(today) - expected.numpy()).max() > 0.01
    np.testing.assert_allclose(image_vector(stored), expected, atol=1e-4)


def test_a_processor_that_is_not_linear_is_refused(tmp_path, image_vector, monkeypatch):
    checkpoint = saved(tmp_path, hf.ViTModel(hf.ViTConfig(**VIT)), hf.ViTImageProcessor(**SIZE))
    plain = hf.ViTImageProcessor.__call__

    def cubed(*arguments, **options):
        return {"pixel_values": plain(*arguments, **options)["pixel_values"] ** 3}

    monkeypatch.setattr(hf.ViTImageProcessor, "__call__", cubed)
    with pytest.raises(InputError, match="more to pixels than scale and shift"):
        image_vector(checkpoint)


def test_vit_mae_sees_the_whole_image(tmp_path, image_vector):
    network, processor = hf.ViTMAEModel(hf.ViTMAEConfig(**VIT)), hf.ViTImageProcessor(**SIZE)
    found = image_vector(saved(tmp_path, network, processor))
    unmasked = hf.ViTMAEModel.from_pretrained(tmp_path, mask_ratio=0.0)
    np.testing.assert_allclose(found, first_token(unmasked, processed(processor)), atol=1e-4)


def test_any_other_random_encoder_is_refused(encoders, image_vector, monkeypatch):
    monkeypatch.setattr(torch.nn.LayerNorm, "forward", lambda _, states: states + torch.rand_like(states))
    with pytest.raises(InputError, match="another vector each time"):
        image_vector(fetch(str(encoders / "image")))
    for role, pooling in ("text", "mean"), ("pair", "pair"):
        with pytest.raises(InputError, match="another vector each time"):
            vectors(fetch(str(encoders / role)), ["two\tlobes"], pooling=pooling)


@pytest.mark.parametrize("values", [1, 3])
def test_a_one_channel_encoder_gets_grey(tmp_path, image_vector, values):
    network = hf.ViTModel(hf.ViTConfig(num_channels=1, **VIT))
    checkpoint = saved(
        tmp_path, network, hf.ViTImageProcessor(image_mean=[0.3] * values, image_std=[2] * values, **SIZE)
    )
    grey = torch.tensor(np.array(PICTURE.convert("F")))[None, None] / 255
    np.testing.assert_allclose(image_vector(checkpoint), first_token(network, (grey - 0.3) / 2), atol=1e-4)


def test_a_one_channel_timm_encoder(tmp_path, image_vector):
    settings = {"input_size": (1, 32, 32), "mean": (0.3,), "std": (2.0,)}
    network = timm.create_model("test_resnet", in_chans=1, num_classes=0, pretrained_cfg_overlay=settings).eval()
    timm.models._hub.save_for_hf(network, tmp_path, safe_serialization=True)
    grey = torch.tensor(np.array(PICTURE.convert("F")))[None, None] / 255
    np.testing.assert_allclose(image_vector(fetch(str(tmp_path))), network((grey - 0.3) / 2), atol=1e-5)


def test_an_encoder_of_five_bands_is_refused(tmp_path, image_vector):
    with pytest.raises(InputError, match="does not take colour or grey images"):
        image_vector(saved(tmp_path, hf.ViTModel(hf.ViTConfig(num_channels=5, **VIT))))


@pytest.mark.filterwarnings("ignore:The default weight initialization")
def test_googlenet_rescales_its_input_as_it_does_with_torchvisions_weights(tmp_path, image_vector, monkeypatch):
    monkeypatch.setattr(torch.nn.init, "trunc_normal_", lambda weight, **_: torch.nn.init.kaiming_normal_(weight))
    network = torchvision.models.googlenet(transform_input=True, init_weights=True).eval()
    torch.save(network.state_dict(), tmp_path / "weights.pth")
    network.fc, picture = torch.nn.Identity(), PICTURE.resize((224, 224))
    scale = torchvision.models.GoogLeNet_Weights.DEFAULT.transforms(resize_size=224)
    found = image_vector(fetch(f"torchvision:googlenet:{tmp_path}/weights.pth"), picture)
    np.testing.assert_allclose(found, network(scale(picture)[None]), rtol=1e-3, atol=1e-3)


def bertweet(folder, network=hf.RobertaModel):
    """Its tokenizer is a slow one that states no longest text, and 18 positions hold 16 tokens."""
    (folder / "vocab.txt").write_text("".join(f"{letter} 1\n" for letter in "abcdefgh"))
    (folder / "bpe.codes").write_text("a b 1\n")
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "BertweetTokenizer"}')
    network = network(hf.RobertaConfig(vocab_size=13, max_position_embeddings=18, **SHAPE)).eval()
    return saved(folder, network), network, hf.AutoTokenizer.from_pretrained(folder)


def test_a_slow_tokenizer_with_offset_positions_reads_all_of_a_long_text(tmp_path):
    checkpoint, network, tokenizer = bertweet(tmp_path)
    parts = ["a b " * 7, "c d " * 7, "e f g"]
    states = [network(**tokenizer(part, return_tensors="pt")).last_hidden_state[0] for part in parts]
    found = vectors(checkpoint, ["".join(parts), parts[2], ""], pooling="mean")
    np.testing.assert_allclose(found[:2], [torch.cat(states).mean(0), states[2].mean(0)], atol=1e-4)
    np.testing.assert_allclose(vectors(checkpoint, ["".join(parts)], pooling="first"), states[0][:1], atol=1e-4)


def test_each_line_has_the_same_say_whatever_its_length(tmp_path):
    checkpoint, lines = bertweet(tmp_path)[0], ["a b " * 6, "e", ""]
    alone = vectors(checkpoint, lines, pooling="mean")
    alone /= np.linalg.norm(alone, axis=1, keepdims=True)
    found = vectors(checkpoint, ["\n".join(lines[:2]), ""], pooling="lines")
    np.testing.assert_allclose(found, [alone[:2].mean(axis=0), alone[2]], atol=1e-4)


def test_a_line_is_encoded_once_whatever_text_it_is_part_of(tmp_path, caplog):
    checkpoint = bertweet(tmp_path)[0]
    first = vectors(checkpoint, ["a b\ne", "e"], tmp_path, pooling="lines")
    with caplog.at_level("INFO"):
        later = vectors(checkpoint, ["e\na b", "a b\ne\nb b"], tmp_path, pooling="lines")
    assert "3 inputs: 2 in the store, 1 to encode" in caplog.text
    np.testing.assert_allclose(later[0], first[0], atol=1e-6)


def test_a_long_pair_is_cut_to_the_positions_that_there_are(tmp_path):
    checkpoint, network, tokenizer = bertweet(tmp_path, hf.RobertaForSequenceClassification)
    expected = network(**tokenizer("a " * 6, "b " * 6, return_tensors="pt")).logits
    np.testing.assert_allclose(vectors(checkpoint, ["a " * 30 + "\t" + "b " * 30], pooling="pair"), expected, atol=1e-4)


def test_a_decoder_gives_a_mean_but_no_first_token(tmp_path, encoders):
    tokenizer = hf.AutoTokenizer.from_pretrained(encoders / "text")
    network = hf.GPT2Model(hf.GPT2Config(vocab_size=len(tokenizer), n_embd=16, n_layer=1, n_head=2)).eval()
    checkpoint = saved(tmp_path, network, tokenizer)
    expected = network(torch.tensor([tokenizer("two lobes")["input_ids"]])).last_hidden_state.mean(1)
    np.testing.assert_allclose(vectors(checkpoint, ["two lobes"], pooling="mean"), expected, atol=1e-4)
    with pytest.raises(InputError, match="sees no text"):
        vectors(checkpoint, ["two lobes"], pooling="first")


def test_an_encoder_that_fails_on_an_empty_text_is_refused(tmp_path):
    checkpoint = saved(tmp_path, hf.CanineModel(hf.CanineConfig(**SHAPE)), hf.CanineTokenizer())
    with pytest.raises(InputError, match="does not take an empty text"):
        vectors(checkpoint, ["two lobes", ""], pooling="mean")


def test_an_incomplete_encoder_is_refused(tmp_path, encoders):
    text = shutil.copytree(encoders / "text", tmp_path / "text", ignore=shutil.ignore_patterns("token*"))
    with pytest.raises(InputError, match="tokenizer"):
        vectors(fetch(str(text)), ["two lobes"])
    weights = shutil.copytree(encoders / "pair", tmp_path / "pair") / "model.safetensors"
    save_file({key: value for key, value in load_file(weights).items() if "pooler" not in key}, weights)
    with pytest.raises(InputError, match="lacks 2 weights"):
        vectors(fetch(str(weights.parent)), ["two\tlobes"], pooling="pair")
    weights.write_bytes(weights.read_bytes()[:1000])
    with pytest.raises(InputError, match="cannot be loaded"):
        vectors(fetch(str(weights.parent)), ["two\tlobes"], pooling="pair")


def test_merge_rules_count_in_a_new_digest_and_a_stored_one_still_verifies(tmp_path):
    before, *_ = bertweet(tmp_path)
    (tmp_path / "bpe.codes").write_text("c d 1\n")
    assert fetch(str(tmp_path)).digest != before.digest
    (tmp_path / "bpe.codes").unlink()
    stored = Checkpoint(name=str(tmp_path), location=str(tmp_path), digest=fetch(str(tmp_path)).digest)
    (tmp_path / "bpe.codes").write_text("c d 1\n")
    assert verified(stored) == stored


def hub_error(kind):
    return kind("403", response=Mock(headers={}))


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (errors.GatedRepoError, "is gated. Accept its terms.*hf auth login"),
        (errors.RepositoryNotFoundError, "nor a public hub model"),
        (errors.RevisionNotFoundError, "has no revision abc"),
        (errors.HfHubHTTPError, "Check the name and the network"),
    ],
)
def test_the_hubs_refusal_is_explained(monkeypatch, kind, message, wrapped):
    def refuse(*_, local_files_only=False, **__):
        if wrapped or local_files_only:
            raise errors.LocalEntryNotFoundError("not in the cache") from hub_error(kind)
        raise hub_error(kind)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", refuse)
    with pytest.raises(InputError, match=message):
        fetch("simulated/encoder", "abc")


def test_a_cached_revision_needs_no_network(tmp_path, monkeypatch):
    revision, source = "a" * 40, CHECKOUT / "tests/model_format_1/encoders/text"
    shutil.copytree(source, tmp_path / "models--simulated--encoder/snapshots" / revision)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("it connected"))
    monkeypatch.setattr("socket.getaddrinfo", lambda *_, **__: pytest.fail("it looked up a host"))
    found = fetch("simulated/encoder", revision)
    assert (found.revision, found.digest) == (revision, fetch(str(source)).digest)
