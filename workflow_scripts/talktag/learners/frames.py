"""Subjects' images as a fine-tuned network takes them: stretched, framed and stacked, in bytes."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from talktag.encoders.batches import in_threads
from talktag.files.atomic import atomic
from talktag.files.progress import progress
from talktag.images.preprocessing import render
from talktag.learners.base import PixelLearner
from talktag.learners.examples import Inputs, with_frames

AT_ONCE = 8


def stack_images(
    learner: PixelLearner, inputs: Inputs, rows: Sequence[int], size: int, device: str = "cpu"
) -> torch.Tensor:
    """Shape (rows, 3 per image, size, size). A missing image is black."""
    if inputs.frames and inputs.frames.pixels.shape[-1] == size:  # a network of a fixed size has its own
        return torch.from_numpy(inputs.frames.of(rows))
    stack = torch.zeros((len(rows), len(learner.inputs), 3, size, size), dtype=torch.uint8, device=device)
    for index, name in enumerate(learner.inputs):
        images = [inputs.images[name][row] for row in rows] if name in inputs.images else []
        places, rendered = render(images, learner.preprocessing[name], size, device)
        if places:
            stack[places, index] = rendered.mul_(255).round_().clamp_(0, 255).byte()
    return stack.flatten(1, 2)


def write_frames(learner: PixelLearner, parts: Sequence[Inputs], path: Path, threads: int) -> None:
    """Training reads them from disk, so that no epoch or fold decodes an image, and memory stays flat."""
    batches = [(part, range(len(part))[start:][:AT_ONCE]) for part in parts for start in range(0, len(part), AT_ONCE)]
    shape = (sum(map(len, parts)), 3 * len(learner.inputs), learner.size, learner.size)
    with atomic(path) as stream, progress("framing images", shape[0]) as advance:
        np.lib.format.write_array_header_1_0(stream, {"descr": "|u1", "fortran_order": False, "shape": shape})
        for stack in in_threads(lambda batch: stack_images(learner, *batch, learner.size), batches, threads):
            stream.write(stack.numpy().tobytes())
            advance(len(stack))


def framed_anew(learner: PixelLearner, parts: Sequence[Inputs], threads: int) -> list[Inputs]:
    """Their file has no name, so it goes when they do."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        write_frames(learner, [replace(part, frames=None) for part in parts], path := Path(folder, "frames"), threads)
        return with_frames(parts, path)
