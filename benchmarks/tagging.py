"""A FIRST model's speed and sense of the unfamiliar: python benchmarks/tagging.py DATA MODEL [CHECKOUT ITS_MODEL]

Given another checkout, with a model that it trained, the two take turns.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import timm
import torch
from astropy.io import fits
from PIL import Image
from scipy.ndimage import gaussian_filter

from discovery import with_simulated_noise
from talktag.tagging.tagger import Tagger
from workflow_runs import SNAKEFILE

NAME, ROUNDS, NOISE_IMAGES, FITS_FILES = "first-morphology", 3, 100, 1000
TIMING = f"""
import json, sys, timeit
from talktag.tagger import Tagger
tagger = Tagger.load(sys.argv[1])
for title, paths in json.load(sys.stdin).items():
    seconds = timeit.repeat(lambda: tagger.predict({{"radio": paths}}), number=1, repeat={ROUNDS})
    print(f"  predict, {{title:18}}{{len(paths) / min(seconds):8.0f}} a second")
"""


def speeds(checkout: Path, model: str, files: dict[str, list[str]]) -> None:
    print(checkout, flush=True)
    environment = os.environ | {"PYTHONPATH": str(checkout / "workflow_scripts")}
    subprocess.run(
        [sys.executable, "-c", TIMING, model], input=json.dumps(files), text=True, env=environment, check=True
    )
    for title, paths in files.items():
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-c", "from talktag.cli.main import main; main()", "tag", "--model", model]
            start = time.perf_counter()
            subprocess.check_output([*command, "-o", f"{folder}/tags.fits", *paths], env=environment)
            print(f"  talktag tag, {title:14}{time.perf_counter() - start:8.1f} s in all", flush=True)


@torch.inference_mode()
def bare_resnet() -> float:
    network = timm.create_model("resnet18").eval().to(memory_format=torch.channels_last)
    batch, seconds = torch.rand(64, 3, 64, 64).contiguous(memory_format=torch.channels_last), []
    for _ in range(8 * ROUNDS):
        start = time.perf_counter()
        network(batch)
        seconds.append(time.perf_counter() - start)
    return len(batch) / min(seconds)


def noise_files(folder: Path) -> dict[str, list[Path]]:
    random, files = np.random.default_rng(0), {}
    for name, blur in (("white noise", 0), ("noise smoothed by FIRST's beam", 1.3), ("the same, clipped at 3 σ", 1.3)):
        files[name] = [folder / f"{name}{number}.fits" for number in range(NOISE_IMAGES)]
        for path in files[name]:
            plane = gaussian_filter(random.normal(size=(300, 300)), blur)
            fits.writeto(path, np.where(plane > 3 * plane.std(), plane, 0) if "clipped" in name else plane)
    files["uniform noise"] = [folder / f"{number}.png" for number in range(NOISE_IMAGES)]
    for path in files["uniform noise"]:
        Image.fromarray(random.integers(0, 256, (300, 300), np.uint8)).save(path)
    return files


if __name__ == "__main__":
    data, model, *other = sys.argv[1:]
    sources = pd.read_csv(Path(data, NAME, "catalogue.csv"), index_col="source_id")
    pictures = pd.Series({each: Path(data, NAME, f"images/{each}.png") for each in sources.index})
    pictures = pictures[[Image.open(path).getbbox() is not None for path in pictures]]
    with tempfile.TemporaryDirectory() as scratch:
        shown = {"FIRST's test sources": pictures[sources["split"] == "test"].tolist()} | noise_files(Path(scratch))
        shown["Burst Chaser's plots"] = sorted(Path(data, "burst-chaser/images").iterdir())
        tagger = Tagger.load(model)
        for name, paths in shown.items():
            print(f"{name:32}{1 - tagger.predict(paths)['familiar'].mean():7.1%} of {len(paths)} unfamiliar")
        with_simulated_noise(Path(data, NAME), Path(scratch), pictures.index[:FITS_FILES])
        kinds = {"one file": pictures[:1], "PNG files": pictures, "FITS files": Path(scratch).glob("noisy/*.fits")}
        files = {title: list(map(str, own)) for title, own in kinds.items()}
        print(f"A bare ResNet-18 on 64-pixel tensors: {bare_resnet():.0f} a second")
        speeds(SNAKEFILE.parent, model, files)
        if other:
            speeds(Path(other[0]), other[1], files)
