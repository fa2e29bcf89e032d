"""Named arrays in a safetensors file, which unlike a pickle runs no code when it is read."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy

from talktag.machine.disk import atomic

Arrays = dict[str, np.ndarray]


def save_arrays(arrays: Mapping[str, np.ndarray], path: Path | str, note: str = "") -> None:
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with atomic(path) as stream:
        stream.write(safetensors.numpy.save(contiguous, {"note": note}))


def load_arrays(path: Path | str) -> tuple[Arrays, str]:
    with safetensors.safe_open(path, "numpy") as file:
        return {name: file.get_tensor(name) for name in file.keys()}, file.metadata().get("note", "")  # noqa: SIM118
