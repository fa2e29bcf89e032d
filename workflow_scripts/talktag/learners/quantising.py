"""Rounding a plain ResNet to 8-bit integers, so that it gives nearly the same answers on a sample of images.

A value is (byte - zero) * scale * its channel's step. Channels differ in range a hundredfold, so the steps are
folded into the weights on either side.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

INPUT_ZERO = 128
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
