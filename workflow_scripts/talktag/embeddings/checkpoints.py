"""Finding an encoder's files, and naming them by their content."""

import hashlib
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path

from talktag.errors import InputError

TORCHVISION = "torchvision:"
SETTINGS_FILES = ["config.json", "preprocessor_config.json", "*token*.json", "vocab.*", "merges.txt", "*.model"]
SAFETENSORS = ["model*.safetensors", "model.safetensors.index.json"]
OLDER_WEIGHTS = ["pytorch_model*.bin", "pytorch_model.bin.index.json"]


@dataclass(frozen=True)
class Checkpoint:
    name: str  # a hub name, a folder, torchvision:<model> or torchvision:<model>:<weights file>
    location: str
    digest: str
    revision: str | None = None

    @property
    def torchvision_model(self) -> str | None:
        return self.name.split(":")[1] if self.name.startswith(TORCHVISION) else None

    def verified(self) -> "Checkpoint":
        """The same weights on this machine, fetched again if need be."""
        location = Path(self.location).expanduser()
        if location.exists() and _digest(location) == self.digest:
            return replace(self, location=str(location))
        found = fetch(self.name, self.revision)
        if found.digest != self.digest:
            raise InputError(
                f"The encoder {self.name!r} is not the one that was used before. Restore it, or train again."
            )
        return found


def local_path(name: str) -> Path | None:
    """The user's own folder or weights file, if `name` is one."""
    parts = name.split(":", 2)
    path = Path(parts[2] if name.startswith(TORCHVISION) and len(parts) == 3 else name).expanduser()
    return path if path.exists() else None


def fetch(name: str, revision: str | None = None) -> Checkpoint:
    path = local_path(name)
    if path is None:
        try:
            path = _from_torchvision(name) if name.startswith(TORCHVISION) else _from_hub(name, revision)
        except Exception as error:  # each client raises its own HTTP library's errors
            raise InputError(
                f"encoders: {name!r} is not on this disk and cannot be downloaded "
                f"({str(error).strip().partition(chr(10))[0][:200]}). Check the name and the network, or give a folder."
            ) from error
        revision = path.name if path.is_dir() else None
    if path.is_dir() and not ((path / "config.json").is_file() and _files(path, SAFETENSORS + OLDER_WEIGHTS)):
        raise InputError(f"encoders: {name!r} lacks config.json or weights. Name a transformers or timm model.")
    return Checkpoint(name, str(path.absolute()), _digest(path), revision)


def _from_hub(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    folder = Path(snapshot_download(name, revision=revision, allow_patterns=SETTINGS_FILES + SAFETENSORS))
    if not _files(folder, SAFETENSORS):
        snapshot_download(name, revision=folder.name, allow_patterns=OLDER_WEIGHTS)
    return folder


def _from_torchvision(name: str) -> Path:
    import torch
    from torchvision.models import get_model_weights

    url = get_model_weights(name.removeprefix(TORCHVISION))["DEFAULT"].url
    torch.hub.load_state_dict_from_url(url, check_hash=True, weights_only=True)
    return Path(torch.hub.get_dir(), "checkpoints", url.rpartition("/")[2])


def _files(folder: Path, patterns: list[str]) -> list[Path]:
    return sorted(path for path in folder.iterdir() if any(fnmatch(path.name, each) for each in patterns))


def _digest(path: Path) -> str:
    files = [path]
    if path.is_dir():
        files = _files(path, SETTINGS_FILES) + (_files(path, SAFETENSORS) or _files(path, OLDER_WEIGHTS))
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()
