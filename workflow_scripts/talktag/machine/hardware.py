"""The device and precision of a job, and why a card that is there cannot be used."""

import logging
import os
import re
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, get_args

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from talktag.errors import InputError
from talktag.machine.digests import text_digest
from talktag.machine.turns import Turns, least_used
from talktag.settings.fields import Precision, known_device

log = logging.getLogger(__name__)
# torch crashes if two threads use a Mac's GPU at once.
_one_thread_on_mps = threading.RLock()
DRIVER_FILE = Path("/dev/nvidiactl")
BUILDS = "see pytorch.org/get-started"


@dataclass(frozen=True)
class Hardware:
    device: str  # cpu, mps, or one card, such as cuda:1
    dtype: torch.dtype
    threads: int
    quick_dtype: torch.dtype | None = None  # a rougher one that is allowed, and that this processor is faster in

    def quickest(self) -> "Hardware":
        """For heavy work whose rounding does not follow a model from one machine to the next."""
        return replace(self, dtype=self.quick_dtype or self.dtype)

    @property
    def kind(self) -> str:
        return self.device.partition(":")[0]

    @property
    def prepares_on(self) -> str:
        """The device for tensors that other threads make ahead of the network."""
        return "cpu" if self.kind == "mps" else self.device

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.kind, self.dtype, enabled=self.dtype != torch.float32, cache_enabled=False)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Have the card to this process alone. Turns may nest; on a CPU they do nothing.

        Afterwards, working memory goes back to the card. Tensors that are still referred to, such as weights, stay.
        """
        with self.reserved(), _one_thread_on_mps if self.kind == "mps" else nullcontext():
            yield

    @contextmanager
    def reserved(self) -> Iterator[None]:
        """Keep other processes off the card between turns."""
        with (
            torch.cuda.device(self.device) if self.kind == "cuda" else nullcontext(),
            nullcontext() if self.kind == "cpu" else _turns(self.device).take(),
        ):
            yield


@cache
def _turns(device: str) -> Turns:
    return Turns(card_name(device), _on_mps if device == "mps" else _on_cuda)


@contextmanager
def _on_cuda() -> Iterator[None]:
    # cuDNN's attention makes a new plan for each length of text.
    attention = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    # float32 is to mean float32. `cudnn.flags` fails once a notebook has used these newer switches.
    cudnn: Any = torch.backends.cudnn
    wanted: list[tuple[object, str, object]]
    wanted = [(each, "fp32_precision", "ieee") for each in (cudnn.conv, torch.backends.cuda.matmul)]
    wanted += [(cudnn, "enabled", True), (cudnn, "benchmark", False), (cudnn, "deterministic", True)]
    before = [(owner, name, getattr(owner, name)) for owner, name, _ in wanted]
    try:
        for switch in wanted:
            setattr(*switch)
        with sdpa_kernel(attention):
            yield
    finally:
        for switch in before:
            setattr(*switch)
        torch.cuda.empty_cache()


@contextmanager
def _on_mps() -> Iterator[None]:
    try:
        yield
    finally:
        torch.mps.empty_cache()


def choose_hardware(device: str = "auto", precision: str = "auto", threads: int | None = None) -> Hardware:
    try:
        device = _choose_device(known_device(str(device)))
    except ValueError as error:
        raise InputError(f"device: {error}.") from error
    if precision not in get_args(Precision):
        raise InputError(f"precision: {precision!r} is not one of {', '.join(get_args(Precision))}.")
    dtype = getattr(torch, _fastest_precision(device) if precision == "auto" else precision)
    # A model gives the same answers on every processor only in float32.
    exact = (device, precision) == ("cpu", "auto")
    return Hardware(device, torch.float32 if exact else dtype, threads or torch.get_num_threads(), dtype)


def _choose_device(asked: str) -> str:
    if asked == "cpu":
        return asked
    if asked in ("auto", "mps") and torch.backends.mps.is_available():
        return "mps"
    cards, fault = ([], "") if asked == "mps" else find_cards()
    if fitting := {card_name(card): card for card in cards if asked in ("auto", "cuda", card)}:
        return fitting[least_used(tuple(fitting))]
    if asked != "auto":
        seen = (
            f"this job sees only {', '.join(cards)}. Use `cuda`" if cards else "this job sees no such GPU. Use `auto`"
        )
        raise InputError(f"device: {asked} was asked for, but {f'{fault}, or use' if fault else f'{seen} or'} `cpu`.")
    if fault:
        log.info("No GPU: %s", fault)
        print(f"talktag: warning: running on the CPU, because {fault}.", file=sys.stderr)
    return "cpu"


def _fastest_precision(device: str) -> str:
    if device.startswith("cuda"):
        return "bfloat16" if torch.cuda.get_device_properties(device).major >= 8 else "float16"
    features = torch.cpu.get_capabilities()
    native = device == "cpu" and (features.get("avx512_bf16") or features.get("amx_bf16"))
    return "bfloat16" if native else "float32"


def find_cards() -> tuple[list[str], str]:
    """The usable cards that this process may see, and what is wrong if there is one that is not usable."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return [], ""
    with warnings.catch_warnings(action="ignore"):  # the same faults, in twenty lines
        try:
            torch.cuda.init()
        except (RuntimeError, AssertionError) as error:
            return [], _start_fault(str(error))
    faults = {f"cuda:{index}": _kernel_fault(index) for index in range(torch.cuda.device_count())}
    return [card for card, fault in faults.items() if not fault], next(filter(None, faults.values()), "")


def _start_fault(message: str) -> str:
    if found := re.search(r"too old \(found version (\d+)", message):
        has = f"{int(found[1]) // 1000}.{int(found[1]) % 1000 // 10}"
        return (
            f"the NVIDIA driver goes up to CUDA {has}, and torch {torch.__version__} needs {torch.version.cuda}. "
            f"Update the driver, or install torch and torchvision built for CUDA {has.partition('.')[0]} ({BUILDS})"
        )
    if not DRIVER_FILE.exists() or "No CUDA GPUs" in message:
        return ""
    if "not compiled" in message:
        return f"torch {torch.__version__} is built without CUDA. Install torch and torchvision with it ({BUILDS})"
    return f"CUDA does not start ({' '.join(message.split())[:250]}). Check the driver with nvidia-smi"


def _kernel_fault(index: int) -> str:
    """Judged without running anything, which would take memory from the job whose turn it is."""
    card = torch.cuda.get_device_properties(index)
    has = 10 * card.major + card.minor
    built = [(form, int(number)) for form, number in re.findall(r"(sm|compute)_(\d+)", str(torch.cuda.get_arch_list()))]
    # Machine code runs within its generation, and PTX on all later ones. A build for AMD cards lists neither.
    if not built or any(needs <= has and (form == "compute" or needs // 10 == card.major) for form, needs in built):
        return ""
    fix = "an older CUDA, such as 12.6" if has < max(needs for _, needs in built) else "a newer CUDA"
    return (
        f"torch {torch.__version__} has no kernels for the {card.name} (compute capability {card.major}.{card.minor}). "
        f"Install torch and torchvision built for {fix} ({BUILDS})"
    )


def card_name(device: str) -> str:
    """The same in every process, however each numbers the cards."""
    if device == "mps":
        return device
    index = int(device.partition(":")[2])
    # The slices of a MIG card have their own memory, but may all report the whole card's id.
    slices = [each.strip() for each in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",") if "MIG-" in each]
    card = torch.cuda.get_device_properties(index)
    return text_digest(slices[index] if index < len(slices) else str(card.uuid))[:16]
