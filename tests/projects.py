"""A small simulated project with tiny random encoders, and running the workflow on it."""

import copy
import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from PIL import Image

from talktag.images.lists import check_images
from talktag.images.refs import ImageFile
from talktag.machine.store import Store

CHECKOUT = Path(__file__).parents[1]
SHARED = CHECKOUT.parent / "shared/data"
REMARKS = {
    "double": ["two lobes and no core", "a pair of lobes beside the host galaxy"],
    "compact": ["one round blob", "single point right on the galaxy"],
    "bent": ["curved tails swept back", "jets curved by cluster gas"],
}
SPELLINGS = {"double": ["double", "Double", "doublelobe"], "compact": ["compact"], "bent": ["bent", "wat"]}
BLOBS = {"double": [(10, 16), (22, 16)], "compact": [(16, 16)], "bent": [(9, 20), (16, 12), (23, 20)], None: []}
FIRST_ID = 1000


def write_encoders(folder):
    import torch
    import transformers as hf

    torch.manual_seed(0)
    words = sorted({word for remarks in REMARKS.values() for word in " ".join(remarks).split()})
    letters = [prefix + letter for prefix in ("", "##") for letter in "abcdefghijklmnopqrstuvwxyz"]
    vocabulary = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *letters])
    for role in ("text", "pair"):
        hf.BertTokenizer({word: index for index, word in enumerate(vocabulary)}).save_pretrained(folder / role)
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    shape["initializer_range"] = 0.2
    hf.BertModel(hf.BertConfig(vocab_size=len(vocabulary), **shape)).save_pretrained(folder / "text")
    vit = hf.ViTConfig(image_size=32, patch_size=16, num_labels=20, **shape)
    hf.ViTForImageClassification(vit).save_pretrained(folder / "image")
    resnet = hf.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], layer_type="basic")
    hf.ResNetModel(resnet).save_pretrained(folder / "fine_tune")
    classifier = hf.BertForSequenceClassification(hf.BertConfig(vocab_size=len(vocabulary), num_labels=3, **shape))
    classifier.save_pretrained(folder / "pair")


def picture(tag, seed):
    random = np.random.default_rng(seed)
    y, x = np.indices((32, 32))
    pixels = random.uniform(0, 0.1, (32, 32))
    for across, down in BLOBS[tag]:
        pixels += 0.85 * np.exp(-((x - across) ** 2 + (y - down) ** 2) / 10)
    return Image.fromarray((pixels.clip(0, 1) * 255).astype(np.uint8))


def checked(*paths):
    return check_images(ImageFile(str(path)) for path in paths)


def talk_comment(number, subject, body, **changes):
    return {
        "board_title": "Notes",
        "comment_id": number,
        "comment_body": body,
        "comment_focus_id": subject,
        "comment_focus_type": "Subject" if subject else None,
        "comment_user_login": f"stargazer_{number % 7}x",
        "comment_created_at": (pd.Timestamp("2023-01-01", tz="UTC") + pd.Timedelta(hours=number)).isoformat(),
    } | changes


def write_data(folder, subjects=120):
    """Every fourth subject is blank sky with no tag. The last five are missing from the catalogue."""
    (folder / "images").mkdir(parents=True)
    comments = []
    for index in range(subjects):
        subject, tag = FIRST_ID + index, [*REMARKS, None][index % 4]
        picture(tag, index).save(folder / f"images/{subject}.png")
        if tag:
            remark = "" if index % 5 == 0 else REMARKS[tag][index // 4 % 2]
            comments.append(talk_comment(index, subject, f"{remark} #{SPELLINGS[tag][index % len(SPELLINGS[tag])]}"))
        elif index % 8 == 3:
            comments.append(talk_comment(index, subject, "empty field with noise, says @stargazer_1x"))
    comments += [
        talk_comment(500, FIRST_ID + 1, "Write to secret.person@example.org or stargazer_2x #odd"),
        talk_comment(501, None, "offsubjectsecret #double"),
        talk_comment(502, FIRST_ID + 2, "privateboardsecret #compact", board_title="Team only"),
    ]
    (folder / "comments.json").write_text(json.dumps(comments))
    ids = np.arange(subjects - 5) + FIRST_ID
    pd.DataFrame({"id": ids, "RA": ids / 7, "Dec": -ids / 70}).to_csv(folder / "catalogue.csv", index=False)


def base_config(encoders):
    paths = {role: str(encoders / role) for role in ("text", "image", "fine_tune")}
    pair = str(encoders / "pair")
    dataset = {
        "root": "my data",
        "forum": {"comments": "comments.json", "exclude_boards": ["Team only"]},
        "catalogue": {"path": "catalogue.csv", "id": "id"},
        "images": [{"name": "radio", "path": "images/{id}.png", "kind": "radio"}],
        "tags": {"targets": [{"name": "double", "from": ["doublelobe"]}, {"name": "compact"}, {"name": "bent"}]},
        "split": {"test": 0.2, "validation": 0.15},
        "topics": {"count": 3},
    }
    return {
        "encoders": {"paper": {role: paths[role] for role in ("text", "image")}, "tuned": dict(paths)},
        "topic_encoders": {"text": [paths["text"]], "image": paths["image"], "entailment": pair, "reranker": pair},
        "training": {"paper": {"epochs": 20}, "tuned": {"folds": 2, "epochs": 2}},
        "datasets": {"sky": dataset},
    }


@dataclass
class Run:
    output: str
    failed: bool

    @property
    def jobs(self):
        return Counter(re.findall(r"^(?:local)?rule (\w+):", self.output, re.MULTILINE))

    @property
    def error(self):
        assert self.failed and "Traceback" not in self.output, self.output
        return re.search(r"^talktag: error: (.*)", self.output, re.MULTILINE)[1]


class Project:
    warm = {}  # the environment that the fixture `warm_start` sets up

    def __init__(self, folder, config, workflow=CHECKOUT):
        self.folder, self.config, self.workflow = folder, copy.deepcopy(config), workflow
        self.data, self.results = folder / "my data", folder / "results/sky"

    @classmethod
    def create(cls, folder, encoders, **settings):
        write_data(folder / "my data")
        return cls(folder, base_config(encoders) | settings)

    @property
    def dataset(self):
        return self.config["datasets"]["sky"]

    def fresh_copy(self, folder):
        """The same data, settings and code, with no results and an empty store."""
        shutil.copytree(self.data, folder / "my data")
        return Project(folder, self.config, self.workflow)

    def command(self, *arguments, cores=2):
        (self.folder / "settings.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))
        options = ["--snakefile", self.workflow / "Snakefile", "--configfile", "settings.yaml"]
        return [sys.executable, "-m", "snakemake", *arguments, *(["--cores", str(cores)] if cores else []), *options]

    def run(self, *arguments, cores=2, check=True, env=None, **options):
        command = self.command(*arguments, cores=cores)
        options["env"] = os.environ | (self.warm if env is None else env)
        done = subprocess.run(
            command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
        )
        assert not (check and done.returncode), done.stdout[-6000:]
        return Run(done.stdout, done.returncode != 0)

    def read(self, name):
        path = self.results / name
        return pd.read_csv(path, dtype={"subject_id": str}) if path.suffix == ".csv" else pd.read_parquet(path)

    def tables(self):
        """What models learn from and what they give, by file name."""
        patterns = ["dataset.*", "text/*", "embeddings/*/*", "scores/*/*", "tables/*", "predictions/*", "topics/*"]
        paths = (path for each in patterns for path in self.results.glob(each) if path.suffix in (".csv", ".parquet"))
        return {name: self.read(name) for name in sorted(str(path.relative_to(self.results)) for path in paths)}

    def encoded(self):
        """How many vectors the store holds."""
        return sum(Store(folder).count() for folder in self.folder.glob("cache/embeddings/*"))


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name, table in found.items():
        if "embedding" in table:
            np.testing.assert_allclose(np.stack(table["embedding"]), np.stack(expected[name]["embedding"]), atol=1e-5)
        else:
            pd.testing.assert_frame_equal(table, expected[name], atol=1e-4, obj=name)
