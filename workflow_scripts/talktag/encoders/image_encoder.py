"""Vectors for images, from pretrained networks of transformers, timm and torchvision."""

import inspect
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import nn

from talktag.encoders.loading import finish_first_token_only, freeze, load_transformers, refusal, refusing, try_out
from talktag.errors import InputError
from talktag.images.preprocessing import render
from talktag.images.refs import ImageRef
from talktag.machine.batches import run_batches
from talktag.machine.checkpoints import torchvision_model
from talktag.machine.hardware import Hardware
from talktag.settings.inputs import Checkpoint, Preprocessing

USUAL_SIZE = 224
PROBE_SIZE = 256
LUMINANCE = (0.299, 0.587, 0.114)


@dataclass(frozen=True)
class PixelScaling:
    """An input is (pixels - mean) / std, for pixels in 0..1. The defaults are ImageNet's."""

    size: int = USUAL_SIZE
    mean: Sequence[float] = (0.485, 0.456, 0.406)
    std: Sequence[float] = (0.229, 0.224, 0.225)
    blue_first: bool = False


def transformers_scaling(checkpoint: Checkpoint, config: Any) -> PixelScaling:
    folder = Path(checkpoint.location)
    size = int(np.max(getattr(config, "image_size", None) or USUAL_SIZE))
    settings = folder / "preprocessor_config.json"
    if checkpoint.format == 1 and settings.exists():
        stated = json.loads(settings.read_bytes())
        crop = stated.get("crop_size")
        given = {name: stated[f"image_{name}"] for name in ("mean", "std") if f"image_{name}" in stated}
        return PixelScaling(crop["height"] if isinstance(crop, dict) else crop or size, **given)
    if checkpoint.format == 1 or not (settings.exists() or (folder / "processor_config.json").exists()):
        return PixelScaling(size)
    with refusing(checkpoint, "has an image processor that cannot be used"):
        return _measured(checkpoint, size, grey=getattr(config, "num_channels", 3) == 1)


def _measured(checkpoint: Checkpoint, size: int, grey: bool) -> PixelScaling:
    """From what the encoder's processor does to plain colours, since each kind has its own settings and defaults."""
    from transformers import AutoImageProcessor

    processor = AutoImageProcessor.from_pretrained(checkpoint.location, trust_remote_code=False)
    for name in ("image_mean", "image_std"):
        if grey and getattr(processor, name, None) is not None:
            setattr(processor, name, float(np.mean(getattr(processor, name))))

    def processed(colour: Sequence[int], side: int = PROBE_SIZE) -> torch.Tensor:
        picture = Image.new("RGB", (side, side), tuple(colour))
        return processor(picture, return_tensors="pt")["pixel_values"][0].double()

    def centre(*colour: int) -> torch.Tensor:
        planes = processed(colour)
        return planes[:, planes.shape[1] // 2, planes.shape[2] // 2]

    black = centre(0, 0, 0)
    gain = centre(255, 255, 255) - black
    colour = (102, 102, 102) if grey else (51, 102, 204)
    found, expected = (centre(*colour) - black) / gain, torch.tensor(colour).double() / 255
    blue_first = not torch.allclose(found, expected, atol=1e-4)
    if blue_first and not torch.allclose(found, expected.flip(0), atol=1e-4):
        raise refusal(checkpoint, "has an image processor that does more to pixels than scale and shift them")
    # A processor that states no size, or does not resize, leaves the size to the network.
    small, large = (processed(colour, side).shape[1:] for side in (PROBE_SIZE, 2 * PROBE_SIZE))
    if small == large and {"size", "crop_size"} & set(processor.get_image_processor_dict(checkpoint.location)[0]):
        size = max(small)
    return PixelScaling(size, (-black / gain).tolist(), (1 / gain).tolist(), blue_first)


class Backbone(nn.Module):
    """From RGB images in 0..1 to one vector each. `pooling` is `first` (token), `mean` or `logits`."""

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, network: nn.Module, architecture: str, size: int | None, scaling: PixelScaling) -> None:
        super().__init__()
        self.network, self.architecture, self.size = network, architecture, size or scaling.size
        self.blue_first = scaling.blue_first
        self.grey = next((layer.in_channels for layer in network.modules() if isinstance(layer, nn.Conv2d)), 3) == 1
        for name in ("mean", "std"):
            values = torch.tensor(getattr(scaling, name), dtype=torch.float32).view(-1, 1, 1)
            self.register_buffer(name, values.mean(0, keepdim=True) if self.grey else values, persistent=False)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        if self.grey and images.shape[1] == 3:
            images = (images * images.new_tensor(LUMINANCE).view(3, 1, 1)).sum(1, keepdim=True)
        elif self.blue_first:
            images = images.flip(1)
        return self.features((images - self.mean) / self.std)

    def features(self, images: torch.Tensor) -> torch.Tensor:
        return self.network(images)


class TransformersBackbone(Backbone):
    def __init__(self, checkpoint: Checkpoint, size: int | None, pooling: str) -> None:
        loader = "AutoModelForImageClassification" if pooling == "logits" else "AutoModel"
        network = load_transformers(checkpoint, loader)
        network = getattr(network, "vision_model", network)
        if network.main_input_name != "pixel_values":
            raise refusal(checkpoint, "does not take images")
        if network.config.model_type == "vit_mae":
            # It hides and shuffles patches even when it is not training.
            network.embeddings.random_masking = lambda patches, noise=None: (patches, None, None)
        super().__init__(network, network.config.model_type, size, transformers_scaling(checkpoint, network.config))
        resizable = "interpolate_pos_encoding" in inspect.signature(network.forward).parameters
        self.options = {"interpolate_pos_encoding": True} if resizable else {}
        has_first = any("cls_token" in name or "class_embedding" in name for name, _ in network.named_parameters())
        self.pooling = "mean" if pooling == "first" and not has_first else pooling

    def features(self, images: torch.Tensor) -> torch.Tensor:
        output = self.network(pixel_values=images, **self.options)
        if self.pooling == "logits":
            return output.logits
        states = output.last_hidden_state
        if states.ndim == 4:
            return states.mean((2, 3))
        return states[:, 0] if self.pooling == "first" else states.mean(1)


def load_backbone(checkpoint: Checkpoint, size: int | None, pooling: str) -> Backbone:
    with refusing(checkpoint, "cannot be loaded"):
        if model := torchvision_model(checkpoint):
            backbone = _torchvision(model, checkpoint, size, pooling)
        elif "architecture" in json.loads(Path(checkpoint.location, "config.json").read_bytes()):
            backbone = _timm(Path(checkpoint.location), size, pooling)
        else:
            backbone = TransformersBackbone(checkpoint, size, pooling)
    noise = torch.rand(1, 3, backbone.size, backbone.size, generator=torch.Generator().manual_seed(0))
    try_out(checkpoint, f"colour or grey images of {backbone.size} pixels a side", lambda: backbone.eval()(noise))
    return backbone


def _timm(folder: Path, size: int | None, pooling: str) -> Backbone:
    import timm

    options: dict[str, int] = {} if pooling == "logits" else {"num_classes": 0}
    if size and json.loads((folder / "config.json").read_bytes()).get("pretrained_cfg", {}).get("fixed_input_size"):
        options["img_size"] = size
    network = timm.create_model(f"local-dir:{folder}", pretrained=True, **options)
    config = network.pretrained_cfg
    return Backbone(network, "timm", size, PixelScaling(config["input_size"][-1], config["mean"], config["std"]))


def _torchvision(model: str, checkpoint: Checkpoint, size: int | None, pooling: str) -> Backbone:
    from torchvision.models import VisionTransformer, get_model, get_model_weights

    try:
        network = get_model(model)
        network.load_state_dict(torch.load(checkpoint.location, map_location="cpu", weights_only=True))
    except Exception as error:  # unpickling fails in many ways
        raise InputError(
            f"encoders: {checkpoint.location} is not a weights file of torchvision's {model!r}."
        ) from error
    if pooling != "logits":
        last = [name for name, layer in network.named_modules() if isinstance(layer, nn.Linear)][-1]
        network.set_submodule(last, nn.Identity())
    if isinstance(network, VisionTransformer):
        return Backbone(network, "torchvision_vit", network.image_size, PixelScaling())
    scaling = PixelScaling()
    if checkpoint.format > 1:
        scaling = replace(scaling, size=get_model_weights(model)["DEFAULT"].transforms().crop_size[0])
        if hasattr(network, "transform_input"):  # torchvision sets it only when it loads the weights itself
            network.transform_input = True
    return Backbone(network, "torchvision", size, scaling)


# On a CPU, a batch whose activations stay in the cache is the fastest.
PIXELS_PER_BATCH = {"cpu": 4 * 224**2, "mps": 32 * 224**2, "cuda": 64 * 224**2}


class ImageEncoder:
    def __init__(self, checkpoint: Checkpoint, hardware: Hardware, how: Preprocessing, pooling: str = "first") -> None:
        self.hardware, self.how = hardware, how
        self.backbone = load_backbone(checkpoint, how.size, pooling)
        freeze(self.backbone, hardware)
        if pooling == "first":
            finish_first_token_only(self.backbone, self.backbone.architecture)

    def __call__(self, refs: Sequence[ImageRef]) -> Iterator[tuple[list[int], np.ndarray]]:
        """Row numbers with their vectors, batch by batch. An image that cannot be decoded is left out."""
        size = self.backbone.size
        step = max(1, PIXELS_PER_BATCH[self.hardware.kind] // size**2)

        def prepare(start: int) -> tuple[list[int], torch.Tensor]:
            places, images = render(refs[start : start + step], self.how, size, self.hardware.prepares_on)
            return [start + place for place in places], images

        return run_batches(range(0, len(refs), step), prepare, self.backbone, self.hardware)
