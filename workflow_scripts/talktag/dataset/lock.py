"""lock.yaml: what later runs hold fixed, so that a newer export cannot turn test subjects into training subjects.

The file is no rule's output, as Snakemake would delete it before the job. Jobs add to it as they go. For each section
a note under .snakemake says how they left it, and is their input: it is renewed only when somebody else changes that
section or deletes the file.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import yaml
from pydantic import JsonValue, ValidationError

from talktag.errors import InputError
from talktag.machine.digests import text_digest
from talktag.machine.disk import atomic, locked
from talktag.settings.fields import AsTyped
from talktag.settings.records import Record
from talktag.settings.sections import Split

HEADER = """# Written by talktag: what later runs hold fixed. Keep it with your configuration.
# To choose again, change the settings that a section names, or delete that section or this file.
"""
SECTIONS = ("split", "targets", "encoders", "boards")

Text = Annotated[str, AsTyped]


class HeldSplit(Record):
    settings: Split
    cuts: dict[Literal["test_from", "validation_from"], Text]
    test: list[Text]  # every subject that has been a test subject


class HeldTargets(Record):
    settings: dict[str, JsonValue]
    names: list[Text]
    split: Split | None = None  # whose training subjects they were counted on


class Held(Record):
    format: Literal[1] = 1
    split: HeldSplit | None = None
    targets: HeldTargets | None = None
    encoders: dict[str, Text] = {}  # the revision of each hub model
    boards: list[Text] = []  # a digest of the title of each board that `exclude_boards` chose among


class Lock:
    def __init__(self, dataset: str) -> None:
        self.path = Path("results", dataset, "lock.yaml")
        self._notes = Path(".snakemake/talktag-held", dataset)

    def note(self, section: str) -> Path:
        return self._notes / section

    def read(self) -> Held:
        if not self.path.exists():
            return Held()
        try:
            return Held.model_validate(yaml.load(self.path.read_bytes(), yaml.CSafeLoader) or {})
        except (yaml.YAMLError, ValidationError) as error:
            cause = " ".join(str(error).split())[:160]
            raise InputError(
                f"{self.path}: is damaged, or from a later talktag ({cause}). Restore it, or delete it to choose again."
            ) from error

    @contextmanager
    def exclusively(self) -> Iterator[Held]:
        """What is held now. Call `hold` only within this."""
        with locked(self._notes / "turn"):
            yield self.read()

    def hold(self, **sections: object) -> None:
        before = self.read()
        if (held := before.model_copy(update=sections)) != before or not self.path.exists():
            fields = {"format": held.format} | held.model_dump(mode="json", exclude_defaults=True)
            with atomic(self.path) as stream:
                stream.write(
                    (
                        HEADER
                        + yaml.dump(
                            fields,
                            Dumper=yaml.CSafeDumper,
                            sort_keys=False,
                            allow_unicode=True,
                        )
                    ).encode()
                )
            for section in sections:
                self._write_note(held, section, renew=False)

    def notice_changes(self) -> None:
        with self.exclusively() as held:
            for section in SECTIONS:
                if not self.note(section).exists() or self.note(section).read_text().split()[0] != _digest(
                    held, section
                ):
                    self._write_note(held, section, renew=True)

    def _write_note(self, held: Held, section: str, renew: bool) -> None:
        note = self.note(section)
        modified = note.stat().st_mtime_ns if note.exists() and not renew else time.time_ns()
        # With the time in it, as Snakemake passes over a newer file whose content it has seen.
        with atomic(note) as stream:
            stream.write(f"{_digest(held, section)} {modified}".encode())
        os.utime(note, ns=(modified, modified))


def _digest(held: Held, section: str) -> str:
    return text_digest(held.model_dump_json(include={section}))
