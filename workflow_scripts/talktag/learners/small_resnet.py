"""The first three stages of a ResNet-18, which are all that a small image of the sky needs; or a slimmer cut of them.

Its layers have timm's names, so that it can start from timm's weights. It runs without timm or those weights.
"""

from collections.abc import Iterator, Mapping, Sequence

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

Weights = Mapping[str, torch.Tensor]
NORM = ("weight", "bias", "running_mean", "running_var")


def _layer(takes: int, gives: int, size: int, stride: int = 1) -> tuple[nn.Module, nn.Module]:
    return nn.Conv2d(takes, gives, size, stride, size // 2, bias=False), nn.BatchNorm2d(gives)


class Block(nn.Module):
    def __init__(self, takes: int, gives: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = _layer(takes, gives, 3, gives // takes)
        self.conv2, self.bn2 = _layer(gives, gives, 3)
        self.downsample = nn.Sequential(*_layer(takes, gives, 1, 2) if gives > takes else ())

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return self.bn2(self.conv2(self.bn1(self.conv1(values)).relu_())).add_(self.downsample(values)).relu_()


class SmallResNet(nn.Module):
    def __init__(self, channels: int, width: int, blocks: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = _layer(channels, width, 7, 2)
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(Block(takes, gives), *(Block(gives, gives) for _ in range(blocks - 1)))
            for takes, gives in ((width, width), (width, 2 * width), (2 * width, 4 * width))
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        values = functional.max_pool2d(self.bn1(self.conv1(images)), 3, 2, 1).relu_()
        return self.layer3(self.layer2(self.layer1(values))).mean((2, 3))

    def _blocks(self) -> Iterator[tuple[str, Block]]:
        return ((name, each) for name, each in self.named_modules() if isinstance(each, Block))

    @torch.no_grad()
    def start_from(self, larger: Weights) -> torch.Tensor:
        """Take the channels to which batch norm gives most weight. Returns which of the larger's features it has."""
        own = self.state_dict()

        def strongest(*norms: str) -> torch.Tensor:
            strength = sum(larger[f"{each}.weight"].abs() * (larger[f"{each}.running_var"] > 1e-6) for each in norms)
            return torch.as_tensor(strength).topk(len(own[f"{norms[0]}.weight"])).indices.sort().values

        def copy(conv: str, norm: str, gives: torch.Tensor, takes: torch.Tensor | Sequence[int]) -> None:
            weight, target = larger[f"{conv}.weight"].float()[gives][:, takes], own[f"{conv}.weight"]
            target.copy_(weight.sum(1, keepdim=True) if target.shape[1] == 1 else weight)
            for name in NORM:
                own[f"{norm}.{name}"].copy_(larger[f"{norm}.{name}"][gives])

        copy("conv1", "bn1", kept := strongest("bn1"), range(larger["conv1.weight"].shape[1]))
        for name, block in self._blocks():
            given, inner = kept, strongest(f"{name}.bn1")
            if len(block.downsample):
                kept = strongest(f"{name}.bn2", f"{name}.downsample.1")
                copy(f"{name}.downsample.0", f"{name}.downsample.1", kept, given)
            copy(f"{name}.conv1", f"{name}.bn1", inner, given)
            copy(f"{name}.conv2", f"{name}.bn2", kept, inner)
        return kept

    def fold_norms(self) -> None:
        """Into the convolutions before them, once it has finished learning."""
        for owner in list(self.eval().modules()):
            for conv, norm in (("conv1", "bn1"), ("conv2", "bn2"), ("0", "1")):
                if isinstance(found := getattr(owner, norm, None), nn.BatchNorm2d):
                    setattr(owner, conv, fuse_conv_bn_eval(getattr(owner, conv), found))
                    setattr(owner, norm, nn.Identity())
