"""What the results were made from."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd
import yaml

from talktag.catalogue.templates import public_url
from talktag.files.outputs import read_json, without_home
from talktag.versions import package_versions


def checksums(sources: Iterable[str], manifests: Mapping[str, pd.DataFrame], models: Iterable[str]) -> pd.DataFrame:
    found = {}
    for source in map(Path, sources):
        with source.open("rb") as stream:
            found[without_home(str(source))] = hashlib.file_digest(stream, "sha256").hexdigest()
    for name, manifest in manifests.items():
        found[f"{len(manifest):,} {name} images"] = hashlib.sha256("".join(manifest["digest"]).encode()).hexdigest()
    for model in (model for path in models for model in read_json(path)["models"]):
        for holder in (*model["inputs"].values(), *(member["settings"] for member in model["members"])):
            if checkpoint := holder.get("checkpoint"):
                found[f"encoder {without_home(checkpoint['name'])}"] = checkpoint["digest"]
    return pd.DataFrame(found.items(), columns=["input", "SHA-256"])


def versions(model: str) -> dict[str, str]:
    """Training may have run in another environment, whose versions the model recorded."""
    return package_versions() | read_json(model)["versions"]


def settings_text(config: dict) -> str:
    """As YAML, without the titles of excluded boards, which may be private."""

    def public(value: object, key: str = "") -> object:
        if isinstance(value, dict):
            return {name: public(each, name) for name, each in value.items() if each not in (None, [], {})}
        if isinstance(value, list):
            return f"({len(value)} not shown)" if key == "exclude_boards" else [public(each) for each in value]
        return public_url(value) if key == "url" and isinstance(value, str) else value

    return without_home(yaml.safe_dump(public(config), allow_unicode=True))
