"""Cards that compute on the CPU, but refuse what a real one does: mixed devices, and `.numpy()`.

They also refuse work outside `Hardware.turn`. They say nothing of speed, memory or 16-bit arithmetic.
"""

import threading
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from talktag.machine import hardware, turns

CPU = torch.device("cpu")
# These take tensors on two devices. Indexing does too, if what is indexed is on the card.
MIXING = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "_parse_to", "view_as", "expand_as"}


def device_of(tensor):
    """It is noted on the storage, so views and parameters share it."""
    return getattr(tensor.untyped_storage(), "card", CPU) if tensor.layout == torch.strided else CPU


def tensors_in(value):
    return [each for each in tree_leaves(value) if isinstance(each, torch.Tensor)]


def put(value, device):
    for tensor in tensors_in(value) if device != CPU else ():
        if device.type == "mps":
            assert threading.current_thread() is threading.main_thread(), "two threads on a Mac's GPU crash torch"
        if device_of(tensor) != device:
            assert hardware._turns(str(device)).takers, f"{device} is used outside a turn"
            tensor.untyped_storage().card = device
    return value


class PretendCard(TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), options=None):
        name, options = function.__name__, dict(options or {})
        options.pop("pin_memory", None)
        own = device_of(arguments[0]) if arguments and isinstance(arguments[0], torch.Tensor) else CPU
        if name == "__get__" and function.__self__.__name__ == "device" and own != CPU:
            return own
        if name == "pin_memory":
            return arguments[0]
        if name in ("numpy", "__array__") and own != CPU:
            raise TypeError(f"can't convert {own} device type tensor to numpy")
        if name in ("to", "cpu"):
            return self._moved(arguments[0], own, [CPU] if name == "cpu" else arguments[1:], options)
        if str(asked := options.get("device")).startswith(("cuda", "mps")):
            return put(function(*arguments, **options | {"device": CPU}).clone(), torch.device(asked))
        used = {device_of(each) for each in tensors_in([arguments, options]) if each.ndim or device_of(each) != CPU}
        if name in MIXING or (name in ("__getitem__", "__setitem__") and own != CPU):
            used = {own}
        if len(used) > 1:
            raise RuntimeError(f"{name}: expected all tensors to be on the same device, but found {used}")
        return put(function(*arguments, **options), used.pop() if used and not asked else CPU)

    def _moved(self, tensor, own, arguments, options):
        if arguments and isinstance(other := arguments[0], torch.Tensor):
            arguments = device_of(other), other.dtype
        copy = options.pop("copy", False)
        device, dtype, _, layout = torch._C._nn._parse_to(*arguments, **options)
        device = device or own
        layout = layout or torch.preserve_format
        return put(tensor.to(dtype=dtype or tensor.dtype, copy=copy or device != own, memory_format=layout), device)


@contextmanager
def pretend_cards(locks, count=1, capability=(8, 0), built=("sm_75", "sm_80", "sm_90", "compute_90")):
    """While it lasts, `choose_hardware` finds these cards. `locks` is a folder, in place of /tmp."""

    def properties(device):
        index = device if isinstance(device, int) else torch.device(device).index
        return SimpleNamespace(name="Pretend card", uuid=f"GPU-{index}", major=capability[0], minor=capability[1])

    def run_with_cards(thread, run=threading.Thread.run):
        with PretendCard():  # a mode holds only for the thread that enters it
            run(thread)

    stand_ins = {"init": lambda: None, "device_count": lambda: count, "get_arch_list": lambda: list(built)}
    stand_ins |= {"get_device_properties": properties, "device": nullcontext, "make_graphed_callables": Mock()}
    with pytest.MonkeyPatch.context() as patch, PretendCard():
        for name, stand_in in stand_ins.items():
            patch.setattr(torch.cuda, name, stand_in)
        patch.setattr(torch.backends.mps, "is_available", lambda: False)
        patch.setattr(torch.mps, "empty_cache", lambda: None)
        patch.setattr(threading.Thread, "run", run_with_cards)
        patch.setattr(turns, "FOLDER", locks)
        patch.setattr(hardware, "DRIVER_FILE", locks)
        patch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        try:
            yield
        finally:
            hardware._turns.cache_clear()
            turns.least_used.cache_clear()
