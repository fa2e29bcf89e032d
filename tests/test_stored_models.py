"""Models saved in format 1, trained on simulated data with tiny encoders, must keep giving these probabilities.

Never regenerate tests/model_format_1. If this fails, the change needs a new format and a migration.
"""

import json
from pathlib import Path

import pytest

from talktag.tagger import Tagger

FOLDER = Path(__file__).with_name("model_format_1")
EXPECTED = json.loads((FOLDER / "expected.json").read_bytes())


@pytest.mark.parametrize("name", EXPECTED)
def test_format_1(name, monkeypatch):
    monkeypatch.chdir(FOLDER)
    tagger = Tagger.load(name, "cpu", "float32")
    images = dict.fromkeys(tagger.images, ["radio.png", "radio.png", None])
    found = tagger.predict(images, ["two lobes, a double #x", "", "one round blob"])
    assert found["probability"].tolist() == pytest.approx(EXPECTED[name], abs=1e-3)
