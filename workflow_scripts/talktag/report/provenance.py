"""What the results were made from."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd
import yaml

from talktag.images.lists import Entry
from talktag.images.refs import ImageRef
from talktag.images.sources import public_url
from talktag.machine.digests import file_digest, text_digest
from talktag.model.description import Description

FILE_KEYS = re.compile("path|mosaics|model|comments|tags|corrections|verdicts|titles|ratings|spacy_pipeline")


def _file_name(path: str) -> str:
    """The report gets shared, and folders say who made it and where."""
    return re.sub(r"[^:{]*/", "", path, count=1)


def _by_name(sources: Iterable[Path]) -> Iterator[tuple[str, Path]]:
    seen: Counter[str] = Counter()
    for source in sources:
        seen[source.name] += 1
        yield source.name + (f" ({seen[source.name]})" if seen[source.name] > 1 else ""), source


def checksums(sources: Iterable[Path], checked: Iterable[Entry], models: Iterable[Description]) -> pd.DataFrame:
    found = {name: file_digest(source) for name, source in _by_name(sources)}
    digests = defaultdict(list)
    for name, image in (pair for _, own in checked for pair in own.items()):
        digests[name].append(image.digest if isinstance(image, ImageRef) else "")
    found |= {f"{len(own):,} {name} images": text_digest("".join(own)) for name, own in digests.items()}
    for checkpoint in filter(None, (each for model in models for each in model.checkpoints())):
        found[f"encoder {_file_name(checkpoint.name) if checkpoint.revision is None else checkpoint.name}"] = (
            checkpoint.digest
        )
    return pd.DataFrame(found.items(), columns=["input", "SHA-256"])


def settings_text(config: object) -> str:
    """As YAML, without folders, passwords, or the titles of excluded boards, which may be private."""

    def public(value: object, key: str = "") -> object:
        if isinstance(value, dict):
            return {
                name: public(each, name)
                for name, each in value.items()
                if each not in (None, [], {}) and name != "root"
            }
        if isinstance(value, list):
            return f"({len(value)} not shown)" if key == "exclude_boards" else [public(each, key) for each in value]
        if isinstance(value, str) and FILE_KEYS.fullmatch(key):
            return _file_name(value)
        return public_url(value) if key == "url" and isinstance(value, str) else value

    return yaml.safe_dump(public(config), allow_unicode=True)
