"""The sources of images, each known by the key that only it has."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import BeforeValidator, SerializeAsAny

from talktag.images.mosaics import Mosaics
from talktag.images.refs import ImageSource
from talktag.images.templates import PathTemplate, UrlTemplate

SOURCES: dict[str, type[ImageSource]] = {
    "path": PathTemplate,
    "url": UrlTemplate,
    "mosaics": Mosaics,
}


def _by_key(given: object) -> object:
    if not isinstance(given, Mapping):
        return given
    given = {key: value for key, value in given.items() if value is not None}
    if len(keys := SOURCES.keys() & given.keys()) != 1:
        raise ValueError(f"give either {' or '.join(f'`{key}`' for key in SOURCES)}")
    return SOURCES[keys.pop()].model_validate(given)


ConfiguredSource = Annotated[SerializeAsAny[ImageSource], BeforeValidator(_by_key)]
