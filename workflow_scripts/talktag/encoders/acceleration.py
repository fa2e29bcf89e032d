"""Making a frozen model faster without changing what it computes."""

import torch
from torch import nn

from talktag.encoders.hardware import Hardware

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
