"""The device and precision of a job."""

import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import get_args

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from talktag.encoders.cards import card_name, find_cards
from talktag.encoders.turns import Turns, least_used
from talktag.files.errors import InputError
from talktag.settings.fields import Precision, known_device

AFFECTS_RESULTS = False
INT8_INSTRUCTIONS = ("avx512_vnni", "avx_vnni")

log = logging.getLogger(__name__)
# torch crashes if two threads use a Mac's GPU at once.
_one_thread_on_mps = threading.RLock()


@dataclass(frozen=True)
class Hardware:
    device: str  # cpu, mps, or one card, such as cuda:1
    dtype: torch.dtype
    threads: int
    int8: bool = False  # whether a network that has an 8-bit form runs in it

    @property
    def kind(self) -> str:
        return self.device.partition(":")[0]

    @property
    def prepares_on(self) -> str:
        """The device for tensors that other threads make ahead of the network."""
        return "cpu" if self.kind == "mps" else self.device

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.kind, self.dtype, enabled=self.dtype != torch.float32)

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
    cudnn = torch.backends.cudnn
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
    # Without these instructions, sums of bytes overflow.
    int8 = (device, precision) == ("cpu", "auto") and any(map(torch.cpu.get_capabilities().get, INT8_INSTRUCTIONS))
    if precision == "auto":
        precision = _fastest_precision(device)
    return Hardware(device, getattr(torch, precision), threads or torch.get_num_threads(), int8)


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
