"""Models saved in each format, trained on simulated data with tiny encoders, must keep giving these probabilities.

Never regenerate tests/model_format_*. If this fails, the change needs a new format and a migration.
"""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits

from talktag.errors import InputError
from talktag.images.refs import NO_IMAGE, ImageFile
from talktag.machine.hardware import choose_hardware
from talktag.model.description import check_inputs, read_description
from talktag.model.folder import load_models, save_models
from talktag.settings.inputs import Preprocessing
from talktag.tagger import Tagger
from talktag.tagging.candidates import most_similar

FOLDER = Path(__file__).with_name("model_format_1")
EXPECTED = json.loads((FOLDER / "expected.json").read_bytes())
# These use the encoders of format 1.
EXPECTED_2 = json.loads((FOLDER / "../model_format_2/expected.json").read_bytes())


@pytest.mark.parametrize("name", [*EXPECTED, *EXPECTED_2])
def test_stored_models_give_their_probabilities(name, monkeypatch):
    monkeypatch.chdir(FOLDER)
    tagger = Tagger.load(name, "cpu", "float32")
    images = dict.fromkeys(tagger.images, ["radio.png", "radio.png", None])
    found = tagger.predict(images, ["two lobes, a double #x", "", "one round blob"])
    assert found["probability"].tolist() == pytest.approx((EXPECTED | EXPECTED_2)[name], abs=1e-3)


def test_a_stored_single_network_gives_its_answers(monkeypatch):
    monkeypatch.chdir(FOLDER.with_name("model_format_3"))
    expected = json.loads(Path("expected.json").read_bytes())
    found = Tagger.load("catalogue", "cpu").predict({"radio": expected["files"]})
    assert np.log(found["probability"]).tolist() == pytest.approx(expected["float32"], abs=0.02)
    assert found["familiar"][::3].tolist() == expected["familiar"]


def test_a_stored_model_of_two_architectures_that_reads_line_by_line(monkeypatch):
    monkeypatch.chdir(FOLDER)
    expected = json.loads(Path("../model_format_4/expected.json").read_bytes())
    found = Tagger.load("../model_format_4/tuned", "cpu", "float32").predict(**expected["given"])
    assert found["probability"].tolist() == pytest.approx(expected["probabilities"], abs=1e-3)


def test_a_stored_slim_network_needs_no_encoder(monkeypatch):
    monkeypatch.chdir(FOLDER.with_name("model_format_5"))
    expected = json.loads(Path("expected.json").read_bytes())
    found = Tagger.load("catalogue", "cpu").predict(expected["files"])
    assert found["probability"].tolist() == pytest.approx(expected["probabilities"], abs=1e-3)
    assert (found["predicted"].tolist(), found["familiar"].tolist()) == (expected["predicted"], expected["familiar"])


@pytest.fixture
def hot_oblong(tmp_path):
    y, x = np.indices((40, 48))
    values = np.exp(-((x - 20) ** 2 + (y - 20) ** 2) / 18) + np.exp(-((x - 30) ** 2 + (y - 22) ** 2) / 18)
    values[5, 7] = 40
    fits.writeto(tmp_path / "hot.fits", values)
    return str(tmp_path / "hot.fits")


# The numbers for `hot_oblong` are those of the release that wrote format 1.
@pytest.mark.parametrize(
    "name, expected",
    [("catalogue", [0, 0.00476, 0.00009]), ("paper", [0.05684, 0.80031, 0.13401]), ("tuned", [1, 0, 0])],
)
def test_format_1_keeps_its_scaling_even_when_saved_again(name, expected, hot_oblong, tmp_path, monkeypatch):
    monkeypatch.chdir(FOLDER)
    save_models(load_models(FOLDER / name), tmp_path)
    saved = (tmp_path / "model.json").read_text()
    assert json.loads(saved)["format"] == 5 and not re.search('"(members?|views?|gate)"', saved)
    for folder in (FOLDER / name, tmp_path):
        tagger = Tagger.load(folder, "cpu", "float32")
        found = tagger.predict(dict.fromkeys(tagger.images, [hot_oblong]), ["a blob"])
        assert found["probability"].tolist() == pytest.approx(expected, abs=1e-3)
        models = tagger.trained.models
        records = [model.info for model in models] + [each.spec for model in models for each in model.learners]
        [repair] = {part.repair for each in records for part in each.parts() if isinstance(part, Preprocessing)}
        pixels = ImageFile(hot_oblong).pixels(repair=repair)
        assert pixels.shape == (1, 40, 48)
        assert [pixels[0, 19, 20], pixels[0, 34, 7], pixels.sum()] == pytest.approx([0.02507739, 1, 3.827433])


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "model.json").write_text('{"format": 6}')
    with pytest.raises(InputError, match=r"format 6.*Upgrade"):
        load_models(tmp_path)


def test_a_saved_model_does_not_name_its_makers_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(FOLDER))
    trained = load_models(FOLDER / "paper")
    for name, spec in trained.models[0].inputs.items():
        location = str(FOLDER / "encoders" / ("text" if name == "text" else "image"))
        checkpoint = spec.checkpoint.model_copy(update={"name": location, "location": location})
        trained.models[0].inputs[name] = spec.model_copy(update={"checkpoint": checkpoint})
    save_models(trained, tmp_path)
    assert str(FOLDER) not in (tmp_path / "model.json").read_text()
    found = Tagger.load(tmp_path, "cpu", "float32").predict({"radio": [FOLDER / "radio.png"]}, ["two lobes, a double"])
    assert found["probability"].tolist() == pytest.approx(EXPECTED["paper"][: len(found)], abs=1e-3)


def test_an_image_that_the_model_would_ignore_is_refused():
    trained = read_description(FOLDER / "paper")
    check_inputs(trained, {"first": "radio"}, has_text=True)
    with pytest.raises(InputError, match="takes a radio image named 'radio', and the data set has a sky image"):
        check_inputs(trained, {"radio": "sky"}, has_text=True)


def test_similar_subjects_to_one_that_lacks_an_image(monkeypatch):
    monkeypatch.chdir(FOLDER)
    trained = load_models(FOLDER / "paper")
    trained.models[0].inputs["ir"] = trained.models[0].inputs["radio"]
    tagger, image = Tagger(trained, choose_hardware("cpu")), ImageFile("radio.png")
    rows = pd.DataFrame({"subject_id": ["a", "b"], "text": ""})
    subjects = tagger.subjects(rows, {"radio": [image, image], "ir": [NO_IMAGE, image]}, tagger.images)
    similar = most_similar(tagger, subjects.take([0]), [subjects], 5)
    assert similar.to_numpy().tolist() == [["a", "b", pytest.approx(1, abs=1e-3)]]
