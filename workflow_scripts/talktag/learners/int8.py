"""Running a quantised ResNet on a CPU, over twice as fast as in bfloat16."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import nn

from talktag.learners.quantising import INPUT_ZERO, blocks_of

Coding = tuple[float, int]  # a scale and a zero


class _Convolution:
    def __init__(self, name: str, network: nn.Module, quantised: Mapping[str, torch.Tensor], takes: Coding) -> None:
        like: Any = network.get_submodule(name)
        weight, scales, bias, output = (quantised[f"{name}.{key}"] for key in ("weight", "scales", "bias", "output"))
        shape = (like.stride, like.padding, like.dilation, like.groups)
        packed = torch.ops.onednn.qconv_prepack(weight.contiguous(), scales, *takes, *shape)
        self.gives: Coding = (float(output[0]), int(output[1]))
        self.weights = (*takes, packed, scales, torch.zeros(len(scales), dtype=torch.int64))
        self.rest = (bias, *shape, *self.gives, None)

    def __call__(self, values: torch.Tensor, then: str = "relu") -> torch.Tensor:
        return torch.ops.onednn.qconv_pointwise(values, *self.weights, *self.rest, then, [], "")

    def added_to(self, values: torch.Tensor, shortcut: torch.Tensor, its: Coding) -> torch.Tensor:
        add = torch.ops.onednn.qconv2d_pointwise.binary
        return add(values, *self.weights, shortcut, *self.rest, *its, "sum", None, "relu", [], "")


def _max_pool(values: torch.Tensor) -> torch.Tensor:
    """Over 3 by 3, at every second pixel. Torch's own does not take bytes."""
    for _ in range(2):
        even, odd = values[:, :, ::2].clone(), values[:, :, 1::2]
        for target in (even[:, :, : odd.shape[2]], even[:, :, 1:]):
            torch.maximum(target, odd[:, :, : target.shape[2]], out=target)
        values = even.transpose(2, 3)
    return values.contiguous(memory_format=torch.channels_last)


class Int8ResNet(nn.Module):
    def __init__(self, network: nn.Module, quantised: Mapping[str, torch.Tensor]) -> None:
        super().__init__()
        self.stem, self.blocks = _Convolution("conv1", network, quantised, (1.0, INPUT_ZERO)), []
        coding = self.stem.gives
        for name, block in blocks_of(network):
            first = _Convolution(f"{name}.conv1", network, quantised, coding)
            second = _Convolution(f"{name}.conv2", network, quantised, first.gives)
            skip = _Convolution(f"{name}.downsample.0", network, quantised, coding) if block.downsample else None
            self.blocks.append((first, second, skip, skip.gives if skip else coding))
            coding = second.gives
        self.input_steps, self.output_steps = quantised["input_steps"], quantised["output_steps"] * coding[0]

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        values = (images / self.input_steps).add_(INPUT_ZERO + 0.5).clamp_(0, 255).byte()
        values = _max_pool(self.stem(values))
        for first, second, skip, coding in self.blocks:
            values = second.added_to(first(values), skip(values, "none") if skip else values, coding)
        return values.float().mean((2, 3)) * self.output_steps
