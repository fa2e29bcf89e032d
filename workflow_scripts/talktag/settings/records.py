"""The two base types: any record that travels as JSON, and a section that a user types."""

import importlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer, ValidationError, model_validator

from talktag.errors import InputError, did_you_mean


class Record(BaseModel):
    """A field of type `Path` names a file that is read, so the workflow can find all of them."""

    model_config = ConfigDict(extra="forbid", frozen=True, serialize_by_alias=True, defer_build=True)

    def parts(self) -> Iterator[object]:
        """Itself and every value within it."""
        return _parts(self)

    def files(self) -> list[str]:
        return list(dict.fromkeys(str(part) for part in self.parts() if isinstance(part, Path)))

    def under(self, root: Path) -> Self:
        """With its files taken as relative to `root`."""
        return self.model_copy(update={name: _under(value, root) for name, value in self})


class Section(Record):
    @classmethod
    def parsed(cls, given: object) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            message = first["msg"].removeprefix("Value error, ")
            if first["type"] in ("string_type", "path_type"):
                message = f"YAML read this as {first['input']!r:.60}, not as text; put it in quotes"
            elif first["type"] not in ("value_error", "missing"):
                message += f", not {first['input']!r:.60}"
            raise InputError(f"{'.'.join(map(str, first['loc'])) or 'configuration'}: {message}") from None

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: object) -> object:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, Mapping) else ():
            if key not in known:
                hint = did_you_mean(str(key), known) or f" The keys here are {', '.join(known)}."
                raise ValueError(f"unknown key {key!r}.{hint}")
        return {} if given is None else given


def _parts(value: object) -> Iterator[object]:
    yield value
    inner = vars(value) if isinstance(value, Record) else value
    for each in inner.values() if isinstance(inner, dict) else inner if isinstance(inner, list | tuple) else ():
        yield from _parts(each)


def _under(value: object, root: Path) -> object:
    if isinstance(value, list):
        return [_under(each, root) for each in value]
    return value.under(root) if isinstance(value, Record) else root / value if isinstance(value, Path) else value


def _with_class(record: Record) -> list[object]:
    return [type(record).__module__, type(record).__name__, record.model_dump(mode="json")]


def _from_class(value: object) -> object:
    if not isinstance(value, list):
        return value
    module, name, fields = value
    return getattr(importlib.import_module(module), name).model_validate(fields)


_Base = TypeVar("_Base")
# A field that comes back as the subclass that was dumped. It imports by name, so it is never for a user's file.
Concrete = Annotated[_Base, BeforeValidator(_from_class), PlainSerializer(_with_class)]
