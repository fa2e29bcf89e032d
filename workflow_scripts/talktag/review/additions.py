"""The targets and samples that were asked for on the page. Every run reads them beside the user's configuration."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import field_validator

from talktag.errors import InputError
from talktag.labels.names import normalise
from talktag.machine.disk import atomic, locked
from talktag.settings.fields import Count, Tag
from talktag.settings.records import Section
from talktag.settings.sections import RESERVED_NAMES, WILDCARD, Sample, Samples, Target

HEADER = "# Written by the review page. Every run adds these to the data set of your configuration.\n"
# A sample's files are named by the letters and digits of its tag.
LONGEST_NAME = 100


class Additions(Section):
    targets: list[Tag] = []
    samples: Samples = []
    checks: dict[Tag, Count] = {}  # for samples that the configuration lists

    @field_validator("targets")
    @classmethod
    def _learnable(cls, tags: list[str]) -> list[str]:
        for tag in tags:
            if tag in RESERVED_NAMES or WILDCARD in tag or len(tag.encode()) > LONGEST_NAME:
                raise ValueError(
                    f"{tag[:40]!r} cannot name a target. Choose a name of at most {LONGEST_NAME} bytes, "
                    f"without {WILDCARD}, and other than {', '.join(RESERVED_NAMES)}"
                )
        return tags

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.parsed(yaml.safe_load(path.read_bytes()) if path.exists() else {})
        except (yaml.YAMLError, InputError) as error:
            cause = " ".join(str(error).split())
            raise InputError(f"{path}: {cause}. Mend it, or delete it and ask again on the review page.") from error

    def targets_besides(self, listed: Sequence[Target]) -> list[Target]:
        taken = {normalise(each) for target in listed for each in target.spellings if WILDCARD not in each}
        return [
            Target(name=tag) for plain, tag in {normalise(t): t for t in self.targets}.items() if plain not in taken
        ]

    def samples_with(self, listed: Sequence[Sample]) -> list[Sample]:
        """One that the configuration lists keeps its goal. The page can only have more of it checked."""
        own, raised = {normalise(each.tag): each for each in self.samples}, []
        for each in listed:
            asked = self.checks.get(tag := normalise(each.tag), 0), own.pop(tag, each).check
            raised.append(each.model_copy(update={"check": max(each.check, *asked)}))
        return [*raised, *own.values()]


@contextmanager
def editing(path: Path) -> Iterator[dict[str, Any]]:
    """Yields the file's fields, and saves them as they are left if a run could read them."""
    with locked(path.with_name(f".{path.name}.lock")):
        yield (fields := dict(Additions.read(path)))
        plain = Additions.parsed(fields).model_dump(mode="json", exclude_none=True)
        with atomic(path) as stream:
            stream.write((HEADER + yaml.safe_dump(plain, sort_keys=False, allow_unicode=True)).encode())
