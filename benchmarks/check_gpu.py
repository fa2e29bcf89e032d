"""Check a GPU's answers against the CPU's, and print the speeds of both. `make test-gpu` runs this.

It runs the default encoders, trains the demo's model on the GPU, and tags with that model. All data is simulated.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import yaml

from talktag.demo.simulate import draw
from talktag.encoders.embedder import Embedder
from talktag.errors import InputError
from talktag.images.lists import check_images
from talktag.images.refs import ImageFile
from talktag.machine.checkpoints import fetch
from talktag.machine.hardware import choose_hardware
from talktag.machine.installation import HOME
from talktag.settings.inputs import InputSpec, Preprocessing
from talktag.tagger import Tagger

# How far an answer may be from the CPU's in float32: as a share of a vector's length, and as a probability.
# In bfloat16 on a CPU, the vectors of ResNet-18 are off by about 0.05.
VECTOR_LIMITS = {"float32": 0.002, "auto": 0.2}
PROBABILITY_LIMITS = {"float32": 0.005, "auto": 0.1}
SHAPES = ("double", "triple", "bent", "compact", "hourglass")
WORDS = ("two", "bright", "lobes", "and", "a", "faint", "core", "with", "curved", "jets", "beside", "the", "host")

# From a device and a precision, to what answers for the first so many subjects.
Loader = Callable[[str, str], Callable[[int], np.ndarray]]


def compare(name: str, load: Loader, device: str, count: int, limits: dict[str, float], relative: bool) -> bool:
    """The CPU answers for a sixteenth of the subjects, which are the ones compared."""
    few, agrees, expected = max(count // 16, 4), True, None
    for where, precision, size in (("cpu", "float32", few), (device, "float32", count), (device, "auto", count)):
        answer = load(where, precision)
        answer(few)  # loads the network
        start = time.perf_counter()
        found = answer(size)[:few]
        line = f"{name:44}{where:8}{precision:9}{size / (time.perf_counter() - start):9.1f} a second"
        if expected is None:
            expected = found
        else:
            off = np.abs(found - expected).max()
            if relative:
                off = (np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1)).max()
            agrees &= bool(off <= limits[precision])
            line += f"   off by {off:.1e}, {'within' if off <= limits[precision] else 'BEYOND'} {limits[precision]}"
        print(line, flush=True)
    return agrees


def encoder(spec: InputSpec, items: list, device: str, precision: str) -> Callable[[int], np.ndarray]:
    embedder = Embedder(spec, choose_hardware(device, precision), None)
    return lambda count: embedder(items[:count])


def tagger(model: Path, pictures: list[tuple[str, str]], device: str, precision: str) -> Callable[[int], np.ndarray]:
    loaded = Tagger.load(model, device, precision)

    def answer(count: int) -> np.ndarray:
        images = {name: [pair[kind != "radio"] for pair in pictures[:count]] for name, kind in loaded.images.items()}
        return loaded.predict(images=images)["probability"].to_numpy().reshape(count, -1)

    return answer


def train(folder: Path, device: str, configfile: Path | None) -> tuple[Path, bool]:
    """The model, and whether it is surely better than giving every tag."""
    command = [sys.executable, "-c", "from talktag.cli.main import main; main()", "tables", "predict"]
    command += ["--configfile", str(configfile.resolve())] if configfile else []
    if subprocess.run([*command, "--directory", str(folder), "--config", f"device={device}"]).returncode:
        sys.exit(f"The workflow failed on {device}. Its logs are in {folder}.")
    (results,) = (path.parent for path in folder.glob("results/*/model"))
    ours, others = (
        pd.read_csv(results / "tables" / name).query("metric == 'macro_f1'")
        for name in ("tagger_summary.csv", "summary.csv")
    )
    low, chance = ours["low"].iloc[0], others.query("model == 'every_tag'")["value"].iloc[0]
    print(
        f"Trained on {device}: macro-F1 {ours['value'].iloc[0]:.3f}, at least {low:.3f}; every tag gives {chance:.3f}"
    )
    return results / "models/tuned/image", bool(low > chance)  # a small single network never tags on a card


def main(asked: str, count: int, configfile: Path | None) -> None:
    device = choose_hardware(asked).device
    if device == "cpu" and asked != "cpu":
        sys.exit("No usable GPU was found, so nothing was checked.")
    card = torch.cuda.get_device_name(device) if device.startswith("cuda") else device
    print(f"{card}, torch {torch.__version__}, {torch.get_num_threads()} threads", flush=True)
    folder, random = Path(tempfile.mkdtemp(prefix="talktag-gpu-")), np.random.default_rng(0)
    pictures = [(f"{folder}/{number}_radio.png", f"{folder}/{number}_ir.png") for number in range(count)]
    for number, paths in enumerate(pictures):
        for picture, path in zip(draw(SHAPES[number % len(SHAPES)], True, random), paths, strict=True):
            picture.save(path)
    images = check_images(ImageFile(radio) for radio, _ in pictures)
    texts = [" ".join([*random.choice(WORDS, random.integers(3, 40)), str(number)]) for number in range(count)]

    configs = [yaml.safe_load(path.read_bytes()) for path in filter(None, [configfile, HOME / "config.yaml"])]
    passed = {}
    for names in next(each["encoders"] for each in configs if "encoders" in each).values():
        for name, how, items in ((names["text"], None, texts), (names["image"], Preprocessing(), images)):
            load = partial(encoder, InputSpec(checkpoint=fetch(name), pooling="mean", preprocessing=how), list(items))
            passed[name] = compare(name[-42:], load, device, count, VECTOR_LIMITS, relative=True)
    model, passed["training"] = train(folder, device, configfile)
    load = partial(tagger, model, pictures)
    passed["tagging"] = compare("tagging", load, device, count, PROBABILITY_LIMITS, relative=False)
    if failed := [name for name, good in passed.items() if not good]:
        sys.exit(f"FAILED on {card}: {', '.join(failed)}. The files are in {folder}.")
    shutil.rmtree(folder)
    print(f"Passed on {card}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--subjects", type=int, default=1024)
    parser.add_argument("--configfile", type=Path, help="one data set, with absolute paths, in place of the demo")
    options = parser.parse_args()
    try:
        main(options.device, options.subjects, options.configfile)
    except InputError as error:
        sys.exit(f"talktag: error: {error}")
