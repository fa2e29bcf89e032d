"""The FIRST model's speed, score and sense of the unfamiliar: python benchmarks/tagging.py DATA_FOLDER WORK_FOLDER"""

import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import torch
from astropy.io import fits
from PIL import Image
from scipy.ndimage import gaussian_filter
from torch.utils.data import DataLoader
from torchvision.transforms.functional import to_tensor

from talktag.learners.image_network import ImageNetwork
from talktag.tagger import Tagger
from workflow_runs import real_dataset, run

NAME, ROUNDS, NOISE_IMAGES = "first-morphology", 3, 100
Rival = Callable[[Sequence[Path]], object]


def talktag(model: Path, precision: str = "auto") -> Rival:
    tagger = Tagger.load(model, precision=precision)
    return lambda paths: tagger.predict({"radio": paths})


def plain_loop(size: int, forward: Callable[[torch.Tensor], object]) -> Rival:
    """It only resizes, where talktag also checks, clips, stretches and magnifies."""

    def collate(paths: list[Path]) -> torch.Tensor:
        return torch.stack([to_tensor(Image.open(path).resize((size, size)).convert("RGB")) for path in paths])

    @torch.inference_mode()
    def tag(paths: Sequence[Path]) -> object:
        return list(map(forward, DataLoader(paths, 64, num_workers=2, collate_fn=collate)))  # type: ignore[arg-type]

    return tag


def speeds(results: Path, paths: list[Path], scratch: Path) -> None:
    network = ImageNetwork.restored(Tagger.load(results / "model").trained.models[0].learners[0]).eval()
    size = network.backbone.size
    example = (torch.rand(2, 3, size, size),)
    torch.onnx.export(network, example, scratch / "network.onnx", dynamic_shapes=({0: "batch"},), verbose=False)
    session = onnxruntime.InferenceSession(scratch / "network.onnx")
    rivals = {
        "paper model": (talktag(results / "models/paper/image"), 96),
        "ensemble": (talktag(results / "models/tuned/image"), 384),
        "plain timm loop, float32": (plain_loop(size, network), None),
        "plain timm loop, bfloat16": (plain_loop(size, torch.autocast("cpu")(network)), None),
        "ONNX Runtime, float32": (plain_loop(size, lambda batch: session.run(None, {"images": batch.numpy()})), None),
        **{
            f"one network, {each}": (talktag(results / "model", each), None) for each in ("float32", "bfloat16", "auto")
        },
    }
    rates = dict.fromkeys(rivals, 0.0)
    for rival, _ in rivals.values():
        rival(paths[:8])
    for name, (rival, count) in [*rivals.items()] * ROUNDS:
        start = time.perf_counter()
        rival(paths[:count])
        rates[name] = max(rates[name], len(paths[:count]) / (time.perf_counter() - start))
    for name, rate in rates.items():
        print(f"{name:28}{rate:7.1f} a second {rate / rates['paper model']:6.1f} times")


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
    data, folder = map(Path, sys.argv[1:])
    run(folder, {"datasets": {NAME: real_dataset(data, folder, NAME)}}, "tables", "predict")
    results, images = folder / "results" / NAME, data / NAME / "images"
    for table, rows in (("summary", "recipe == 'tuned'"), ("tagger_summary", "recipe == 'catalogue'")):
        print(pd.read_csv(results / f"tables/{table}.csv").query(f"metric == 'macro_f1' and {rows}").to_string())
    subjects = pd.read_parquet(results / "dataset.parquet")
    test = subjects.query("split == 'test'")["subject_id"]
    with tempfile.TemporaryDirectory() as scratch:
        shown = {"FIRST's test sources": [images / f"{each}.png" for each in test]} | noise_files(Path(scratch))
        shown["Burst Chaser's plots"] = sorted((data / "burst-chaser/images").iterdir())
        tagger = Tagger.load(results / "model")
        for name, paths in shown.items():
            print(f"{name:32}{1 - tagger.predict({'radio': paths})['familiar'].mean():7.1%} of {len(paths)} unfamiliar")
        speeds(results, [images / f"{each}.png" for each in subjects["subject_id"]], Path(scratch))
