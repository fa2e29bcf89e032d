"""Finding an encoder's files, and naming them by their content."""

import hashlib
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from talktag.errors import InputError
from talktag.machine.digests import file_digest
from talktag.settings.inputs import Checkpoint

NO_ENCODER = "model: it learned from an archive's embeddings, so it has no encoders to tag with."
TORCHVISION = "torchvision:"
FORMAT_1_FILES = ["config.json", "preprocessor_config.json", "*token*.json", "vocab.*", "merges.txt", "*.model"]
SETTINGS_FILES = [*FORMAT_1_FILES, "processor_config.json", "*_vocab.json", "*.codes", "*.spm", "*.tokenizer"]
SAFETENSORS = ["model*.safetensors", "model.safetensors.index.json"]
OLDER_WEIGHTS = ["pytorch_model*.bin", "pytorch_model.bin.index.json"]


def torchvision_model(checkpoint: Checkpoint) -> str | None:
    return checkpoint.name.split(":")[1] if checkpoint.name.startswith(TORCHVISION) else None


def read_checkpoint(record: Path | str) -> Checkpoint:
    return Checkpoint.model_validate_json(Path(record).read_bytes())


def verified(checkpoint: Checkpoint) -> Checkpoint:
    """The same weights on this machine, fetched again if need be."""
    location = Path(checkpoint.location).expanduser()
    if not (location.exists() and _digest(location, checkpoint.format) == checkpoint.digest):
        location = Path(fetch(checkpoint.name, checkpoint.revision).location)
        if _digest(location, checkpoint.format) != checkpoint.digest:
            raise InputError(
                f"The encoder {checkpoint.name!r} is not the one that was used before. Restore it, or train again."
            )
    return checkpoint.model_copy(update={"location": str(location)})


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
            raise InputError(f"encoders: {name!r} {_why_not(error, revision)}") from error
        revision = path.name if path.is_dir() else None
    if path.is_dir() and not _holds_a_model(path):
        raise InputError(f"encoders: {name!r} lacks config.json or weights. Name a transformers or timm model.")
    return Checkpoint(name=name, location=str(path.absolute()), digest=_digest(path, 2), revision=revision, format=2)


def hub_folder(name: str, files: list[str]) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=files))
    except Exception as error:
        raise InputError(f"{name!r} {_why_not(error, None)}") from error


def _why_not(error: BaseException, revision: str | None) -> str:
    from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError, RevisionNotFoundError

    for cause in (error, error.__cause__):
        if isinstance(cause, GatedRepoError):
            return "is gated. Accept its terms on its Hugging Face page, then run `hf auth login` or set HF_TOKEN."
        if isinstance(cause, RepositoryNotFoundError):
            return (
                "is neither on this disk nor a public hub model. Check the name; if it is private, run `hf auth login`."
            )
        if isinstance(cause, RevisionNotFoundError):
            return f"has no revision {revision} on the hub. Give a folder that holds it, or choose another encoder."
    detail = str(error).strip().partition("\n")[0][:200]
    return f"is not on this disk and cannot be downloaded ({detail}). Check the name and the network, or give a folder."


def _from_hub(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    def snapshot(cached: bool) -> Path:
        patterns = SETTINGS_FILES + SAFETENSORS
        folder = Path(snapshot_download(name, revision=revision, allow_patterns=patterns, local_files_only=cached))
        if not _files(folder, SAFETENSORS):
            snapshot_download(name, revision=folder.name, allow_patterns=OLDER_WEIGHTS, local_files_only=cached)
        return folder

    with suppress(FileNotFoundError):  # not in the cache, or not all of it
        if revision and _holds_a_model(folder := snapshot(cached=True)):
            return folder
    return snapshot(cached=False)


def _holds_a_model(folder: Path) -> bool:
    return (folder / "config.json").is_file() and bool(_files(folder, SAFETENSORS + OLDER_WEIGHTS))


def _from_torchvision(name: str) -> Path:
    import torch
    from torchvision.models import get_model_weights

    url = get_model_weights(name.removeprefix(TORCHVISION))["DEFAULT"].url
    torch.hub.load_state_dict_from_url(url, check_hash=True, weights_only=True)
    return Path(torch.hub.get_dir(), "checkpoints", url.rpartition("/")[2])


def _files(folder: Path, patterns: list[str]) -> list[Path]:
    return sorted(path for path in folder.iterdir() if any(fnmatch(path.name, each) for each in patterns))


def _digest(path: Path, format: int) -> str:
    files = [path]
    if path.is_dir():
        settings = _files(path, FORMAT_1_FILES if format == 1 else SETTINGS_FILES)
        files = settings + (_files(path, SAFETENSORS) or _files(path, OLDER_WEIGHTS))
    return hashlib.sha256(bytes.fromhex("".join(map(file_digest, files)))).hexdigest()
