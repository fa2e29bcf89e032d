"""ViT-B/16 on a GPU against a plain loop, with random weights and simulated PNG files.

It needs only torch, torchvision, transformers, pandas, pyarrow, pydantic, filelock and Pillow, and no network.
"""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image

from side_by_side import name_of, plain_loop, race, talktag
from talktag.machine.checkpoints import fetch
from talktag.machine.hardware import choose_hardware
from talktag.settings.inputs import InputSpec, Preprocessing


def write_png(path: Path) -> str:
    """Smooth noise, as large as a Radio Galaxy Zoo picture."""
    noise = np.random.default_rng(int(path.stem)).integers(0, 255, (45, 45, 3), np.uint8)
    Image.fromarray(noise).resize((360, 360), Image.Resampling.BICUBIC).save(path, compress_level=1)
    return str(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=8192)
    parser.add_argument("--device", default="cuda")
    options = parser.parse_args()
    hardware = choose_hardware(options.device)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        paths = list(pool.map(write_png, (Path(folder, f"{index}.png") for index in range(options.images))))
        torch.manual_seed(0)
        model = transformers.ViTModel(transformers.ViTConfig()).eval()
        model.save_pretrained(f"{folder}/vit")
        transformers.ViTImageProcessor().save_pretrained(f"{folder}/vit")
        model.to(hardware.device)
        plain = plain_loop(
            f"{folder}/vit", lambda x: model(x.to(hardware.device)).last_hidden_state[:, 0].cpu().numpy()
        )
        ours = talktag(InputSpec(checkpoint=fetch(f"{folder}/vit"), preprocessing=Preprocessing()), hardware)
        print(
            torch.cuda.get_device_name(hardware.device) if hardware.kind == "cuda" else hardware.device,
            hardware.threads,
            "threads",
        )
        race({"transformers loop": plain, name_of(hardware): ours}, paths, rounds=2)
