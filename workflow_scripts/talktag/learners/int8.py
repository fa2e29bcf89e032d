"""Rounding a plain ResNet to 8-bit integers, and running it so on a CPU, over twice as fast as in bfloat16.

A value is (byte - zero) * scale * its channel's step. Channels differ in range a hundredfold, so the steps are
folded into the weights on either side.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

INPUT_ZERO = 128
Coding = tuple[float, int]  # a scale and a zero
HEADROOM = 1.1  # for values beyond those in the sample


def is_plain_resnet(network: nn.Module) -> bool:
    """timm's, of basic blocks and with none of its optional parts."""
    parts = (nn.Sequential, nn.Conv2d, nn.BatchNorm2d, nn.ReLU, nn.MaxPool2d, nn.Identity, nn.Flatten)
    others = {type(layer).__name__ for layer in network.modules() if not isinstance(layer, parts)}
    if others != {"ResNet", "BasicBlock", "SelectAdaptivePool2d", "AdaptiveAvgPool2d"}:
        return False
    plain_skips = all(len(block.downsample) == 2 for _, block in blocks_of(network) if block.downsample)
    return plain_skips and isinstance(network.conv1, nn.Conv2d) and isinstance(network.maxpool, nn.MaxPool2d)


def blocks_of(network: nn.Module) -> Iterator[tuple[str, Any]]:
    return ((name, layer) for name, layer in network.named_modules() if type(layer).__name__ == "BasicBlock")


def _steps(*activations: torch.Tensor) -> torch.Tensor:
    reach = torch.stack([each.abs().amax((0, 2, 3)) for each in activations]).amax(0)
    return reach.clamp(min=reach.max() / 100 + 1e-6).view(-1, 1, 1)


def _then_relu(values: torch.Tensor, shortcut: torch.Tensor | float = 0) -> torch.Tensor:
    return (values + shortcut).relu()


@torch.no_grad()
def quantise(network: Any, images: torch.Tensor) -> tuple[dict[str, torch.Tensor], torch.Tensor]:
    """What `Int8ResNet` is made from, and the features that it will give for these images."""
    # Black, which fills most of a map, falls exactly on a byte.
    black, steps = images.amin((0, 2, 3)).view(-1, 1, 1), _steps(images) / 120
    steps = torch.where(black < -steps, black / (black / steps).ceil(), steps)
    found = {"input_steps": steps}

    def layer(
        name: str,
        layers: tuple[nn.Conv2d, nn.BatchNorm2d],
        given: tuple[torch.Tensor, torch.Tensor],
        exact: torch.Tensor,
        steps: torch.Tensor,
        then: Callable[[torch.Tensor], torch.Tensor] = _then_relu,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """From rounded values with their steps to the next, which are to be like the `exact` ones."""
        fused, target = fuse_conv_bn_eval(*layers), exact / steps
        assert fused.bias is not None
        weight, bias = fused.weight * given[1] / steps[:, None], fused.bias.view(-1, 1, 1) / steps
        scales = weight.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12) / 127
        weight = (weight / scales).round()
        sums = functional.conv2d(given[0], weight * scales, None, fused.stride, fused.padding, fused.dilation)
        low, high = HEADROOM * min(float(target.min()), 0), HEADROOM * float(target.max())
        zero = round(-low / (scale := max(high - low, 1e-6) / 255))

        def rounded() -> torch.Tensor:
            return (then(sums + bias) / scale).round().clamp(-zero, 255 - zero) * scale

        # On an even sky every pixel is rounded the same way, so the errors add up unless the bias takes them out.
        for _ in range(3):
            bias += (target - rounded()).mean((0, 2, 3)).view(-1, 1, 1)
        parts = {"weight": weight.char(), "scales": scales.flatten(), "bias": bias.flatten()}
        found.update({f"{name}.{key}": value for key, value in parts.items()})
        found[f"{name}.output"] = torch.tensor([scale, zero])
        return rounded(), steps

    exact = [network.maxpool(network.bn1(network.conv1(images)).relu())]
    skips: dict[str, torch.Tensor] = {}
    for name, block in blocks_of(network):
        skips |= {name: block.downsample(exact[-1])} if block.downsample else {}
        exact.append(block(exact[-1]))

    def shared_steps(output: torch.Tensor) -> torch.Tensor:
        """What is added together must share its steps, and here that is whatever has one width."""
        return _steps(*(each for each in [*exact, *skips.values()] if each.shape[1] == output.shape[1]))

    stem, pooled = (network.conv1, network.bn1), lambda values: network.maxpool(values.relu())
    values = layer("conv1", stem, ((images / steps).round(), steps), exact[0], shared_steps(exact[0]), pooled)
    for (name, block), before, after in zip(blocks_of(network), exact, exact[1:], strict=False):
        inner, steps, shortcut = block.bn1(block.conv1(before)).relu(), shared_steps(after), values
        if name in skips:
            shortcut = layer(f"{name}.downsample.0", tuple(block.downsample), values, skips[name], steps, nn.Identity())
        values = layer(f"{name}.conv1", (block.conv1, block.bn1), values, inner, _steps(inner))
        added = partial(_then_relu, shortcut=shortcut[0])
        values = layer(f"{name}.conv2", (block.conv2, block.bn2), values, after, steps, added)
    found["output_steps"] = values[1].flatten()
    return found, (values[0] * values[1]).mean((2, 3))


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
