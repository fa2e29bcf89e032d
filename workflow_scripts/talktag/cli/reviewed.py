"""The data set that `talktag review` serves: loading its results, and the commands that make them."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from talktag.cli.options import read_configuration
from talktag.errors import InputError
from talktag.explore.explorer import Explorer
from talktag.explore.known import LABELS, PREDICTIONS
from talktag.files.outputs import read_json
from talktag.labels.verdict_files import meaning_among
from talktag.machine.digests import fingerprint
from talktag.model.description import read_description
from talktag.review.checking import Check
from talktag.review.details import COLUMNS
from talktag.review.loop import Loop
from talktag.review.runs import THEN, Runs
from talktag.review.session import Session
from talktag.review.verdicts import VerdictBook
from talktag.settings.sections import WILDCARD, TagNames
from talktag.workflow import layout
from talktag.workflow.layout import at
from talktag.workflow.locks import is_being_written
from talktag.workflow.plan import Plan


class Reviewed:
    """A `review.live.Workflow`. Its commands hold only what the command line and the configuration say."""

    def __init__(
        self, configfiles: Sequence[str], name: str | None = None, reviewer: str = "", options: Sequence[str] = ()
    ) -> None:
        self.configfiles, self.reviewer, self.options = configfiles, reviewer, options
        plan = Plan(read_configuration(configfiles))
        if name is None and len(plan.datasets) == 1:
            (name,) = plan.datasets
        if name is None or name not in plan.datasets:
            raise InputError(f"--dataset: choose one of {', '.join(plan.datasets)}.")
        if name in plan.only_counted:
            plan.refuse_only_counted()
        self.name, self.results, self.verdicts = name, at(layout.RESULTS, name), at(layout.VERDICTS, name)
        self.additions, self.runs = plan.additions_file(name), Runs(Path(".snakemake/talktag-page", name))
        self._explorer: tuple[str, Explorer | None] = "", None

    def version(self) -> str:
        samples = sorted(at(layout.SAMPLE_SUMMARY, self.name, sample="any").parent.glob("*.parquet"))
        return fingerprint([*self.configfiles, self.additions, *samples]) + self._explorer_version()

    def is_writing(self) -> bool:
        return is_being_written(self.name)

    def load(self) -> Loop | None:
        plan = self._plan()
        if (explorer := self._load_explorer()) is None:
            return None
        dataset, listed = plan.datasets[self.name], plan.config.datasets[self.name]
        targets, encoding, chosen = self._targets(plan), dataset.tags.encoding, at(layout.TARGETS, self.name)
        names = [each for spellings in targets.values() for each in spellings if WILDCARD not in each]
        meaning = meaning_among(TagNames(names=names, corrections=dataset.tags.corrections), encoding)
        book = VerdictBook(
            self.verdicts, dataset.verdicts or [], encoding, self.reviewer, explorer.subject_ids, meaning
        )
        catalogue = dataset.catalogue.path if dataset.catalogue else None
        sources = self.results / PREDICTIONS, chosen, catalogue, self.results / COLUMNS
        checks = [
            Check(each, book, *sources, at(layout.SAMPLE_SUMMARY, self.name, sample=stem))
            for stem, each in plan.samples(self.name).items()
        ]
        link = dataset.forum.link if dataset.forum else None
        session = Session(self.results, explorer, book, checks, list(targets), link)
        return Loop(session, self.additions, listed.tags.targets, listed.samples, bool(dataset.model))

    def command(self, only_index: bool) -> list[str]:
        plan, name = self._plan(), self.name
        options = [*self.options, *(["--configfile", *self.configfiles] if self.configfiles else [])]
        files = plan.index_files(name) if only_index else plan.loop_files(name)
        # Which verdicts train follows from the most used tags, so those are chosen in a run of their own.
        must_choose = not only_index and plan.datasets[name].chooses_targets and not plan.held_targets(name)
        first = [str(at(layout.TARGETS, name)), *options, THEN] * must_choose
        return [
            sys.executable,
            "-P",
            "-m",
            "talktag.cli.page_run",
            str(self.runs.folder),
            *first,
            *map(str, files),
            *options,
        ]

    def _plan(self) -> Plan:
        plan = Plan(read_configuration(self.configfiles))
        if self.name not in plan.datasets:
            raise InputError(f"The configuration no longer has the data set {self.name!r}.")
        return plan

    def _targets(self, plan: Plan) -> dict[str, list[str]]:
        """Those of the next run, each with its spellings."""
        dataset, chosen = plan.datasets[self.name], at(layout.TARGETS, self.name)
        last: dict[str, list[str]] = read_json(chosen) if chosen.exists() else {}
        if dataset.model:
            with suppress(InputError):  # a run says what is wrong with it
                return last or read_description(plan.model_folder(self.name)).targets
        named = {target.name: target.spellings for target in plan.tags(self.name).targets}
        held = plan.held_targets(self.name) if dataset.chooses_targets else []
        return {name: [*named.get(name, [name]), *last.get(name, [])] for name in (*held, *named)}

    def _explorer_version(self) -> str:
        index = sorted(at(layout.INDEX, self.name).glob("*"))
        return fingerprint([*index, self.results / LABELS, self.results / PREDICTIONS, at(layout.TARGETS, self.name)])

    def _load_explorer(self) -> Explorer | None:
        """It takes long to load and holds what suggestions have learned, so it is kept until there is a newer one."""
        if (version := self._explorer_version()) != self._explorer[0]:
            self._explorer = version, None  # an index that is gone may hold the comments of a board now excluded
            with suppress(InputError):
                self._explorer = version, Explorer.load(self.results)
        return self._explorer[1]
