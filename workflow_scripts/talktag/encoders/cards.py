"""Which NVIDIA cards the installed torch can use, and why not the others."""

import os
import re
import warnings
from pathlib import Path

import torch

from talktag.files.digests import text_digest

AFFECTS_RESULTS = False
DRIVER_FILE = Path("/dev/nvidiactl")
BUILDS = "see pytorch.org/get-started"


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
