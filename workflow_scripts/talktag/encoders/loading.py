"""Loading a pretrained network, refusing one whose vectors could not be trusted, and making a frozen one faster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn

from talktag.errors import InputError
from talktag.machine.hardware import Hardware
from talktag.settings.inputs import Checkpoint


def refusal(checkpoint: Checkpoint, reason: str) -> InputError:
    return InputError(f"encoders: {checkpoint.name!r} {reason}. Choose another; docs/encoders.md says which work.")


@contextmanager
def refusing(checkpoint: Checkpoint, reason: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError, torch.OutOfMemoryError):
        raise
    except Exception as error:  # each architecture fails in its own way
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise refusal(checkpoint, f"{reason} ({cause})") from error


def load_transformers(checkpoint: Checkpoint, loader: str = "AutoModel") -> Any:
    import transformers

    # It reports the unused pooler and pretraining heads on every load; what matters is checked below.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with refusing(checkpoint, "cannot be loaded by transformers"):
        network, loaded = getattr(transformers, loader).from_pretrained(
            checkpoint.location, dtype=torch.float32, output_loading_info=True, trust_remote_code=False
        )
    # Missing weights are filled in at random. Only a classifier uses the pooler.
    missing = sorted(key for key in loaded["missing_keys"] if loader != "AutoModel" or "pooler" not in key)
    if missing:
        raise refusal(checkpoint, f"lacks {len(missing)} weights, such as {missing[0]}")
    return network


@torch.no_grad()
def try_out(checkpoint: Checkpoint, takes: str, encode: Callable[[], torch.Tensor]) -> None:
    """`encode` runs the network on one input, always the same."""
    with refusing(checkpoint, f"does not take {takes}"):
        first, second = encode(), encode()
    if first.ndim != 2 or not first.isfinite().all():
        raise refusal(checkpoint, "does not give one finite vector for an input")
    if not alike(first, second):
        raise refusal(checkpoint, "gives another vector each time for the same input")


def alike(first: torch.Tensor, second: torch.Tensor) -> bool:
    """Equal but for rounding."""
    return bool((first - second).abs().max() <= 1e-5 * first.abs().max())


# In these, the last block's feed-forward part works token by token and is added to its input.
FEED_FORWARD = {"bert": "intermediate", "vit": "mlp", "dinov2": "mlp", "torchvision_vit": "mlp"}
TYPICAL_ROWS = 512


def freeze(model: nn.Module, hardware: Hardware) -> None:
    model.eval().requires_grad_(False)
    for layer in model.modules():
        if type(layer) is nn.Linear and hardware.kind == "cpu" and _has_onednn(hardware.dtype):
            _pack(layer, hardware.dtype)
        elif type(layer) in (nn.Linear, nn.Conv2d):
            layer.to(hardware.dtype)  # once, rather than for every batch
    with hardware.turn():
        model.to(hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def _has_onednn(dtype: torch.dtype) -> bool:
    if (
        not (torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get("avx2"))
        or dtype == torch.float16
    ):
        return False
    return dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported()


def _pack(layer: nn.Linear, dtype: torch.dtype) -> None:
    """Lay the weights out for oneDNN once. On AMD processors this is twice as fast as torch's default."""
    weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.to(dtype), TYPICAL_ROWS)
    bias = None if layer.bias is None else layer.bias.to(dtype)

    def forward(input: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(input.to(dtype).contiguous(), weight, bias, "none", [], "")

    layer.forward = forward  # type: ignore[method-assign]


def finish_first_token_only(model: nn.Module, architecture: str) -> None:
    """Skip the last feed-forward layer for the other tokens, whose outputs are then meaningless."""
    layers = [
        layer for name, layer in model.named_modules() if name.rpartition(".")[2] == FEED_FORWARD.get(architecture)
    ]
    if layers:
        layers[-1].register_forward_pre_hook(lambda _, inputs: (inputs[0][:, :1],))
