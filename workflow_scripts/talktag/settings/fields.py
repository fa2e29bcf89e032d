"""Types of single values, each with its check."""

import codecs
import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field


def _codec(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError as error:
        raise ValueError(f"{name!r} is not an encoding; try utf-8, cp1252 or utf-16") from error


def _file_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError(f"{name!r} becomes a file name, so use only letters, digits, _, . and -")
    return name


def _tag(name: str) -> str:
    if not any(map(str.isalnum, name)):
        raise ValueError(f"the tag {name!r} has no letters or digits")
    return name


def _template(template: str) -> str:
    if not re.search(r"\{[^{}]+\}", template):
        raise ValueError(f"{template!r} is the same for every subject; name a column, as in images/{{id}}.png")
    return template


def known_device(name: str) -> str:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:(0|[1-9][0-9]*))?", name):
        raise ValueError(f"{name!r} is not a device; use auto, cpu, mps, cuda, or cuda:1 for the second card")
    return name


Encoding = Annotated[str, AfterValidator(_codec)]
FileName = Annotated[str, AfterValidator(_file_name)]
Tag = Annotated[str, AfterValidator(_tag)]
Template = Annotated[str, AfterValidator(_template)]
OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
# YAML turns unquoted ids and dates into numbers and date objects.
AsTyped = BeforeValidator(lambda value: value if value is None or isinstance(value, bool) else str(value))
Share = Annotated[float, Field(gt=0, lt=1)]
Count = Annotated[int, Field(ge=1)]
Rate = Annotated[float, Field(gt=0)]
Kind = Literal["radio", "sky", "picture"]
RecipeName = Literal["paper", "tuned"]
Device = Annotated[str, AfterValidator(known_device)]
Precision = Literal["auto", "float32", "bfloat16", "float16"]
