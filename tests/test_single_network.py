"""The catalogue's model: one network, that knows its field of view and what is unfamiliar."""

import errno
import json
import os
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import timm
import torch
from astropy.io import fits
from PIL import Image
from scipy.ndimage import gaussian_filter
from torch.nn import functional

from projects import CHECKOUT, Project, base_config
from talktag.errors import InputError
from talktag.images import refs
from talktag.images.preprocessing import render, resize
from talktag.images.refs import ImageFile, InMemory, Problem
from talktag.images.repair import level_and_sigma
from talktag.images.usable import MachineFault
from talktag.learners.image_network import ImageNetwork
from talktag.learners.subjects import Subjects
from talktag.machine.hardware import Hardware
from talktag.model.familiarity import Familiarity, Spread, common_fields
from talktag.settings.inputs import InputSpec, Preprocessing
from talktag.tagger import Tagger
from talktag.training.distillation import is_faithful
from tiles import sky_map, tile_header, write_tile

SHAPES = {"compact": [(0, 0)], "double": [(-12, 0), (12, 0)], "ring": [(0, 14), (0, -14), (14, 0), (-14, 0)]}
TAGS = list(SHAPES)
ARCSEC = 1 / 3600


def write_resnet(folder):
    shape = {"layers": [2, 1, 1, 1], "channels": [8, 12, 16, 24]}
    torch.manual_seed(0)
    network = timm.create_model("resnet18", zero_init_last=False, **shape)
    folder.mkdir(parents=True)
    safetensors.torch.save_file(network.state_dict(), folder / "model.safetensors")
    config = {"architecture": "resnet18", "model_args": shape, "pretrained_cfg": network.pretrained_cfg}
    (folder / "config.json").write_text(json.dumps(config))


def blobs(tag, ra, dec, random):
    turn = random.uniform(0, 2 * np.pi)
    offsets = np.array(SHAPES[tag]) @ [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]] * ARCSEC
    return [(ra + x, dec + y, random.uniform(0.7, 1), random.uniform(3, 4)) for x, y in offsets]


def simulated_survey(folder, encoders, resnet):
    """168 labelled sources on one tile, and 28 unlabelled places of bare noise."""
    random, steps = np.random.default_rng(0), (np.arange(14) - 6.5) * 90 * ARCSEC
    table = pd.DataFrame([(150 + x, y) for x in steps for y in steps], columns=["ra", "dec"])
    table = table.assign(id=np.arange(len(table)), tag=[*(TAGS * 56), *[""] * 28])
    sources = [blob for row in table[:168].itertuples() for blob in blobs(row.tag, row.ra, row.dec, random)]
    write_tile(folder / "my data/tile.fits", 150, 0, sources, side=700)
    table.to_csv(folder / "my data/sources.csv", index=False)
    table[:168].to_csv(folder / "my data/labels.csv", index=False)
    config = base_config(encoders) | {"recipes": ["tuned"], "training": {"tuned": {"folds": 2, "epochs": 14}}}
    config["encoders"]["tuned"]["fine_tune"], config["training"]["tuned"]["learning_rate"] = str(resnet), 0.02
    config["datasets"]["sky"] = {
        "root": "my data",
        "simulated": True,
        "catalogue": {"path": "sources.csv", "id": "id"},
        "labels": {"path": "labels.csv", "id": "id", "column": "tag"},
        "images": [{"name": "radio", "kind": "radio", "mosaics": "tile.fits", "size": "80 arcsec"}],
        "tags": {"targets": [{"name": tag} for tag in TAGS]},
        "split": {"by": "id"},
        "predict": {"background": 10},
    }
    return Project(folder, config)


@pytest.fixture(scope="module")
def project(tmp_path_factory, encoders):
    folder = tmp_path_factory.mktemp("survey")
    write_resnet(folder / "resnet")
    project = simulated_survey(folder, encoders, folder / "resnet")
    project.run("predict")
    return project


@pytest.fixture(scope="module")
def tagger(project):
    return Tagger.load(project.results / "model", "cpu", "float32")


def write_cutout(path, tag, seed=0, side=40, arcsec=2.0):
    header = tile_header(10, 0, side, arcsec)
    sources = blobs(tag, 10, 0, np.random.default_rng(seed)) if tag else []
    fits.writeto(path, sky_map(header, side, sources, 0.005, seed), header)  # resampling halves the tile's noise
    return path


@pytest.fixture(scope="module")
def new_sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new")
    return [write_cutout(folder / f"{seed}.fits", TAGS[seed % 3], seed) for seed in range(45)]


def probabilities(tagger, paths):
    return tagger.predict({"radio": paths})["probability"].to_numpy().reshape(len(paths), -1)


def test_one_network_tags_new_sources_as_the_ensemble_does(project, tagger, new_sources):
    (model,) = tagger.trained.models
    assert [each.spec.kind for each in model.learners] == ["distilled"] and not model.vector_inputs()
    for each in (tagger, Tagger.load(project.results / "models/tuned/image", "cpu", "float32")):
        assert (probabilities(each, new_sources).argmax(axis=1) == np.arange(45) % 3).mean() > 0.9


def test_a_model_answers_alike_whatever_the_processors_instructions(project, tagger, new_sources, monkeypatch):
    expected = probabilities(tagger, new_sources)
    rough = Tagger(tagger.trained, Hardware("cpu", torch.bfloat16, 1))
    assert 0 < np.abs(probabilities(rough, new_sources) - expected).mean() < 0.01
    monkeypatch.setattr("talktag.machine.hardware._fastest_precision", lambda device: "bfloat16")
    np.testing.assert_array_equal(probabilities(Tagger.load(project.results / "model", "cpu"), new_sources), expected)
    assert Tagger.load(CHECKOUT / "tests/model_format_2/tuned", "cpu").hardware.dtype == torch.bfloat16


def test_the_first_layer_is_never_rounded(tagger):
    first = ImageNetwork.restored(fitted := tagger.trained.models[0].learners[0]).backbone.network.conv1
    images = torch.rand(2, 3, 16, 16)
    with torch.autocast("cpu", torch.bfloat16):
        rounded = first(images)
    assert torch.equal(rounded, first(images)) and fitted.arrays["0/backbone.network.conv1.weight"].dtype == np.float32


def test_noise_and_artefacts_are_unfamiliar_and_get_no_tag(tagger, new_sources, tmp_path):
    strange = [write_cutout(tmp_path / f"{seed}.fits", None, seed) for seed in range(10)]
    for width in (5, 8, 13):
        Image.fromarray(np.uint8(np.indices((40, 40)).sum(axis=0) % width == 0) * 255).save(tmp_path / f"{width}.png")
    found = tagger.predict({"radio": [*strange, *tmp_path.glob("*.png")]})
    assert len(found) == 13 * 3 and not found["familiar"].any() and not found["predicted"].any()
    assert tagger.predict({"radio": new_sources})["familiar"].mean() > 0.9


@pytest.mark.parametrize(
    "clip",
    [lambda plane, cut: plane * (plane > cut), lambda plane, cut: (plane - cut).clip(0)],
    ids=["masked", "subtracted"],
)
def test_noise_that_was_clipped_is_unfamiliar_even_if_its_features_are_not(tagger, new_sources, clip, tmp_path):
    model = tagger.trained.models[0]
    by_pixels = replace(model, familiarity=replace(model.familiarity, spreads={}))
    by_pixels = Tagger(replace(tagger.trained, models=[by_pixels]), tagger.hardware)
    noise = gaussian_filter(np.random.default_rng(0).normal(size=(100, 40, 40)), (0, 0.8, 0.8))
    specks = [clip(plane, 3 * noise.std()) for plane in noise if plane.max() > 3 * noise.std()]
    sources = [clip(fits.getdata(path), 0.015) for path in new_sources]
    assert by_pixels.predict(specks)["familiar"].mean() < 0.1 and by_pixels.predict(sources)["familiar"].mean() > 0.97


def test_noise_in_the_catalogue_does_not_become_familiar(project):
    catalogue = project.read("predictions/catalogue.parquet")
    noise = catalogue["subject_id"].astype(int) >= 168
    assert not catalogue["familiar"][noise].any() and set(catalogue["predicted_tags"][noise]) == {""}
    assert catalogue["familiar"][~noise].mean() > 0.95


def test_the_tables_score_the_networks_own_answers(project):
    held_out = project.read("work/held_out.parquet").set_index("subject_id")
    tagged = project.read("predictions/catalogue.parquet").set_index("subject_id")
    test = project.read("dataset.parquet").query("split == 'test'")["subject_id"]
    scored = np.stack(held_out["probabilities"][test])
    np.testing.assert_allclose(tagged.loc[test, [f"p_{tag}" for tag in TAGS]], scored, atol=1e-4)


def test_a_model_remembers_its_field_of_view(project, tagger, tmp_path):
    assert Tagger.load(project.results / "models/tuned/image").trained.fields == tagger.trained.fields
    assert tagger.trained.fields == {"radio": pytest.approx(80 * ARCSEC)}
    wide = [write_cutout(tmp_path / f"{tag}.fits", tag, side=240) for tag in TAGS]
    assert probabilities(tagger, wide).argmax(axis=1).tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="the model needs"):
        tagger.predict({"radio": [write_cutout(tmp_path / "narrow.fits", "compact", side=20)]})


def test_images_of_many_sizes_have_no_field_of_view():
    def of(*fields):
        return common_fields({"radio": [Problem("missing"), *(ImageFile("", field=each) for each in fields)]})

    assert of(0.1, 0.1, 0.101) == {"radio": 0.1} and of(0.1, 0.2, 0.3) == of(0, 0, 0) == of() == {}
    assert of(*[0.1] * 30, 0.05) == {"radio": 0.1} and of(*[0.1] * 30, 0.4) == {}


@pytest.mark.parametrize("model", ["model", "models/tuned/image"])
def test_tagging_reads_each_file_once(project, model, new_sources, monkeypatch):
    reads, read = Counter(), refs.read_bytes
    monkeypatch.setattr(refs, "read_bytes", lambda path: reads.update([path]) or read(path))
    monkeypatch.setattr("talktag.tagging.encoding.MOST_BYTES_PER_THREAD", 50_000)
    probabilities(Tagger.load(project.results / model), new_sources)
    assert reads == Counter(map(str, new_sources))


def test_tagging_encodes_no_image_that_training_has(project, new_sources, tmp_path, caplog):
    ensemble = Tagger.load(project.results / "models/tuned/image", "cpu")
    ensemble = Tagger(ensemble.trained, ensemble.hardware, tmp_path)
    (model,) = ensemble.trained.models
    ensemble.encoding.whole(model.info, Subjects(np.arange(1), images={"radio": [ImageFile(str(new_sources[0]))]}))
    with caplog.at_level("INFO"):
        ensemble.predict(new_sources[:1])
    assert "1 in the store, 0 to encode" in caplog.text


@pytest.mark.parametrize("examples", [60, 1000])
def test_few_new_subjects_lie_beyond_the_examples_spread(examples):
    random = np.random.default_rng(0)
    known, new = np.split(random.gamma(2, size=(examples + 2000, 8)) @ random.random((8, 100)), [examples])
    spread = Spread.fit(known)
    assert (spread.distances(new) > spread.limit).mean() < 0.04
    assert (spread.distances(random.permuted(new, axis=1)) > spread.limit).mean() > 0.9


@pytest.mark.parametrize("shape", [(300, 300), (17, 90), (1, 5), (97, 64)])
def test_resizing_is_torchs(shape):
    planes = torch.rand(2, *shape, generator=torch.Generator().manual_seed(0))
    expected = functional.interpolate(planes[None], (64, 64), mode="bilinear", antialias=True)[0]
    torch.testing.assert_close(resize(planes, 64), expected, atol=1e-4, rtol=0)


def test_an_image_is_framed_alike_in_any_company():
    random, how = np.random.default_rng(0), Preprocessing(power=0.54, clip_noise=True, zoom=0.3)
    images = [random.random(shape, np.float32) ** 20 for shape in [(1, 50, 50)] * 3 + [(3, 50, 50), (1, 9, 9)]]
    images[2][0, :20] = np.nan
    held = [InMemory("", source=ImageFile(""), decoded=each, decoding=("black", True)) for each in images]
    places, together = render([Problem("missing"), *held, ImageFile("absent.png")], how, 32)
    assert places == [1, 2, 3, 4, 5]
    torch.testing.assert_close(together, torch.cat([render([each], how, 32)[1] for each in held]))


def test_a_single_network_that_loses_a_rare_tag_is_not_taken():
    taught = np.random.default_rng(0).random((500, 3)) ** [1, 8, 1] * [1, 0.4, 0.01]
    assert is_faithful(np.c_[taught[:, :2], np.zeros(500)], taught)
    assert not is_faithful(np.c_[taught[:, 0], np.full(500, taught[:, 1].mean()), taught[:, 2]], taught)


def test_a_catalogue_with_no_untagged_subject_has_its_familiarity():
    assert Familiarity.fit([{"radio": np.random.default_rng(0).random((40, 5))}], {}, {}).spreads.keys() == {"radio"}


def test_a_subject_with_no_input_is_not_familiar(tagger, new_sources):
    assert tagger.predict({"radio": [None, new_sources[0]]})["familiar"].tolist() == [False] * 3 + [True] * 3


def tagged_on(threads, tagger, paths):
    return Tagger(tagger.trained, replace(tagger.hardware, threads=threads)).tag(
        Subjects(np.arange(len(paths)), images={"radio": [ImageFile(str(path)) for path in paths]})
    )


@pytest.mark.skipif(sys.platform != "linux", reason="it forks only there")
def test_many_images_are_shared_among_processes_with_the_same_answers(tagger, new_sources, tmp_path, monkeypatch):
    paths = [*new_sources * 3, tmp_path / "absent.fits", *new_sources * 3]
    (alone, unusable), read = tagged_on(1, tagger, paths), refs.read_bytes
    monkeypatch.setattr(refs, "read_bytes", lambda path: (tmp_path / str(os.getpid())).touch() or read(path))
    shared, also_unusable = tagged_on(2, tagger, paths)
    assert len(list(tmp_path.iterdir())) == 3 and also_unusable == unusable
    np.testing.assert_allclose(shared.probabilities, alone.probabilities, atol=1e-5)
    for name in ("ids", "predicted", "familiar", "problems"):
        np.testing.assert_array_equal(getattr(shared, name), getattr(alone, name))
    assert shared.problems[135] == "missing"


@pytest.mark.skipif(sys.platform != "linux", reason="it forks only there")
def test_beside_a_text_model_the_subjects_with_no_comment_are_shared(tagger, new_sources, tmp_path, monkeypatch):
    images = [ImageFile(str(path)) for path in new_sources * 8]
    texts = np.array(["a ring" * (row % 5 == 1) for row in range(len(images))], object)
    subjects, (single,) = Subjects(np.arange(len(images)), texts, images={"radio": images}), tagger.trained.models
    with_text = single.with_info(name="both", inputs={"text": InputSpec(), **single.inputs})
    both, read = replace(tagger.trained, models=[with_text, single]), refs.read_bytes
    alone, _ = Tagger(both, replace(tagger.hardware, threads=1)).tag(subjects)
    monkeypatch.setattr(refs, "read_bytes", lambda path: (tmp_path / str(os.getpid())).touch() or read(path))
    shared, _ = Tagger(both, replace(tagger.hardware, threads=2)).tag(subjects)
    assert len(list(tmp_path.iterdir())) == 3 and ((shared.models[:, 1] == "both") == (texts != "")).all()
    np.testing.assert_allclose(shared.probabilities, alone.probabilities, atol=1e-5)


def test_a_failing_disk_stops_tagging_from_any_process(tagger, new_sources, monkeypatch):
    def read(path, usual=Path.read_bytes):
        if path == new_sources[-1]:
            raise OSError(errno.EIO, "Input/output error")
        return usual(path)

    monkeypatch.setattr(Path, "read_bytes", read)
    with pytest.raises(MachineFault, match=r"^\[Errno 5\] Input/output error, while reading"):
        tagged_on(2, tagger, new_sources * 6)


@pytest.mark.parametrize("count", [1, 2, 99, 100])
def test_noise_is_measured_by_the_median_deviation(count):
    plane = np.random.default_rng(count).lognormal(size=(1, count))
    level = np.median(plane)
    assert level_and_sigma(plane) == pytest.approx((level, 1.4826 * np.median(np.abs(plane - level))))
