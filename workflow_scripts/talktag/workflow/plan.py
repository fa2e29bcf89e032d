"""What a configuration asks for: its data sets, their files and their models."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NoReturn

from talktag.dataset.lock import Lock
from talktag.demo.settings import DATASET as DEMO
from talktag.errors import InputError, did_you_mean
from talktag.explore import settings as index
from talktag.labels.names import normalise
from talktag.labels.source import LabelSource
from talktag.labels.verdicts import Verdicts
from talktag.model.description import model_files, read_description
from talktag.review.additions import Additions
from talktag.settings.fields import Kind
from talktag.settings.sections import WILDCARD, MakeSample, TagNames, Tags
from talktag.training.recipes import RECIPES, SMALL_NETWORKS, Available, Recipe
from talktag.workflow import layout
from talktag.workflow.config import Dataset, parse_config
from talktag.workflow.layout import at

# The paper's archive enters the DAG as a data set that already has its embeddings.
ARCHIVE = "reproduce"
ARCHIVE_IMAGES: dict[str, Kind] = {"radio": "radio", "ir": "sky"}
BENCHMARK = "topic_benchmark"


def _allows(targets: list[str], tag: str) -> bool:
    """With no `targets`, they are not known yet."""
    return not targets or normalise(tag) in map(normalise, targets)


class Plan:
    def __init__(self, given: Mapping[str, object]) -> None:
        self.demo = not given.get("datasets")
        self.config = parse_config({**given, "datasets": given.get("datasets") or {"demo": DEMO}})
        self.recipes = list(dict.fromkeys(self.config.recipes))
        self.downloads = Path(self.config.cache).expanduser() / "images"
        self.additions = {name: Additions.read(self.additions_file(name)) for name in self.config.datasets}
        # From here on, the users' files are relative to the working directory.
        self.datasets = {name: self._with_additions(name) for name in self.config.datasets}
        ratings = self.config.topic_ratings
        self.topic_ratings = ratings.under(Path(ratings.root).expanduser()) if ratings else None
        self.label_sources = {name: self._label_sources(name) for name in self.datasets}
        # With neither text nor images, votes can only be counted.
        self.only_counted = [name for name, each in self.datasets.items() if not (each.forum or each.images)]
        without_model = [
            name for name, dataset in self.datasets.items() if not dataset.model and name not in self.only_counted
        ]
        self.trained = list(filter(self._has_labels, without_model))
        self.datasets = {name: self._without_orphans(name) for name in self.datasets}
        # These can only be audited and explored.
        self.unlabelled = [name for name in without_model if name not in self.trained]
        # These learn only what the review page asked for, so `all` makes of them what the page makes.
        self.taught_on_page = [name for name in self.trained if self._is_bare(name) and self.additions[name].targets]
        for name in self.trained:
            self._require_negatives(name)
        if not self.demo:
            self._require_sources_outside_results()

    def additions_file(self, name: str) -> Path:
        return at(layout.VERDICTS, name).with_suffix(".page.yaml")

    def _with_additions(self, name: str) -> Dataset:
        dataset = self.config.datasets[name].under(self.root(name))
        tags = dataset.tags if dataset.chooses_targets else self.tags(name)
        names = [] if dataset.model else [target.name for target in tags.targets]
        for tag in (each.tag for each in dataset.samples if dataset.tags.targets and not _allows(names, each.tag)):
            raise InputError(
                f"datasets.{name}: samples: {tag!r} is not among `tags.targets`.{did_you_mean(tag, names)}"
            )
        # Where the page names all the targets, a sample waits for its own.
        samples = [each for each in self.additions[name].samples_with(dataset.samples) if _allows(names, each.tag)]
        return dataset.model_copy(update={"tags": tags, "samples": samples})

    def _without_orphans(self, name: str) -> Dataset:
        """A sample of the page's goes with its target, also where `top` or a given model decides on those."""
        dataset, names = self.datasets[name], self.held_targets(name)
        names = names and [*names, *self.additions[name].targets]
        if dataset.model and self.additions[name].samples:
            with suppress(InputError):  # it may be yet to be trained
                names = list(read_description(self.model_folder(name)).targets)
        names = names and [*names, *(each.tag for each in self.config.datasets[name].samples)]
        return dataset.model_copy(update={"samples": [each for each in dataset.samples if _allows(names, each.tag)]})

    def tags(self, name: str) -> Tags:
        """With the page's targets, which follow the listed ones, or else those that the data set chooses."""
        dataset = self.config.datasets[name]
        added = [] if dataset.model else self.additions[name].targets_besides(dataset.tags.targets)
        return dataset.tags.model_copy(update={"targets": [*dataset.tags.targets, *added]}).under(self.root(name))

    def _is_bare(self, name: str) -> bool:
        dataset = self.config.datasets[name]
        return not (dataset.forum or dataset.label_sources or dataset.verdicts or dataset.tags.targets)

    def _label_sources(self, name: str) -> dict[str, LabelSource]:
        files = [path for path in self.verdict_files(name) if path.exists() or not self.demo]
        own, encoding = at(layout.VERDICTS, name), self.datasets[name].tags.encoding
        verdicts = files and Verdicts.among(files, encoding, own, self._spellings(name), self._tag_names(name))
        return self.datasets[name].label_sources | ({verdicts.name: verdicts} if verdicts else {})

    def _tag_names(self, name: str) -> TagNames:
        dataset = self.datasets[name]
        names = [each for target in dataset.tags.targets for each in target.spellings if WILDCARD not in each]
        held = [] if names or not (locked := Lock(name).read().targets) else locked.names
        others = [*self.additions[name].targets * dataset.chooses_targets, *(each.tag for each in dataset.samples)]
        return TagNames(names=[*names, *held, *others], corrections=dataset.tags.corrections)

    def _spellings(self, name: str) -> list[str]:
        """Of the targets, where those are known before a run and no corrections file can add to them."""
        tags = self.datasets[name].tags
        if tags.corrections or self.datasets[name].model:
            return []
        if held := self.held_targets(name):
            return [*held, *self.additions[name].targets]
        return [each for target in tags.targets for each in target.spellings]

    def held_targets(self, name: str) -> list[str]:
        """The most used tags, once a run has chosen them."""
        tags = self.datasets[name].tags
        held = None if tags.targets else Lock(name).read().targets
        return held.names if held and held.settings == tags.choosing() else []

    def _has_labels(self, name: str) -> bool:
        """The first few verdicts from the review page could train nothing, so those wait until they are asked for."""
        dataset = self.datasets[name]
        if dataset.forum or dataset.label_sources:
            return True
        was_trained = Lock(name).read().split and not self.additions_file(name).exists()
        return bool(self.label_sources[name] and (dataset.verdicts or dataset.tags.targets or was_trained))

    def refuse_unlabelled(self) -> NoReturn:
        if not self.unlabelled:
            self.refuse_only_counted()
        name = self.unlabelled[0]
        if self.label_sources[name]:
            raise InputError(
                f"datasets.{name}: to learn from its verdicts, train on the review page, "
                "or name their tags under `tags.targets`"
            )
        raise InputError(
            f"datasets.{name}: needs a `forum`, `labels`, `votes` or `verdicts` to learn from, or a trained `model`. "
            "Without them, the targets are `audit` and `explore`"
        )

    def refuse_only_counted(self) -> NoReturn:
        raise InputError(f"datasets.{self.only_counted[0]}: without `images` or a `forum`, the only target is `audit`")

    def _require_negatives(self, name: str) -> None:
        dataset, sources = self.datasets[name], self.label_sources[name].values()
        if len(dataset.tags.targets) == 1 and all(source.positive_only for source in sources):
            raise InputError(
                f"datasets.{name}: a single target leaves no negatives, as only tagged subjects are used; add another"
            )

    def _require_sources_outside_results(self) -> None:
        """Snakemake deletes a job's outputs before it starts, even one that the user has filled in."""
        for name, dataset in self.datasets.items():
            for file in dataset.files():
                if Path(file).resolve().is_relative_to((results := at(layout.RESULTS, name)).resolve()):
                    raise InputError(f"{file}: is in {results}, where a run overwrites it. Move it to your data.")

    @cached_property
    def encoders(self) -> dict[str, str]:
        """Each encoder's name, by the stem of its record."""
        parts = (*self.config.encoders.parts(), *self.config.topic_encoders.parts(), *SMALL_NETWORKS.values())
        return {layout.encoder_id(name): name for name in parts if isinstance(name, str)}

    def root(self, name: str) -> Path:
        return Path(self.config.datasets[name].root).expanduser()

    def present(self, files: list[str]) -> list[str]:
        """Those to wait for. A missing file is left to its reader, which says so more clearly than Snakemake does."""
        made_here = [at(layout.RESULTS, name) for name in self.trained]
        return [file for file in files if Path(file).exists() or any(map(Path(file).is_relative_to, made_here))]

    def model_folder(self, name: str) -> Path:
        if not (given := self.datasets[name].model):
            return at(layout.CATALOGUE_MODEL, name)
        folder = self.root(name) / Path(given).expanduser()
        folder = folder if folder.exists() or not given.startswith("results/") else Path(given)
        # Spelt as the rules spell it, a model that this configuration trains is trained before it is used.
        for results in (at(layout.RESULTS, other) for other in self.trained):
            if folder.resolve().is_relative_to(results.resolve()):
                return results / folder.resolve().relative_to(results.resolve())
        return folder

    def given_model(self, name: str) -> list[str]:
        return model_files(self.model_folder(name)) if self.datasets[name].model else []

    def simulated(self, name: str, tagged: bool) -> bool:
        """Whether a data set is, or for what is `tagged` by a given model, the data that it learned from."""
        if name not in self.datasets or self.datasets[name].simulated or not (tagged and self.datasets[name].model):
            return name in self.datasets and self.datasets[name].simulated
        folder = self.model_folder(name)
        for other in self.trained:
            if folder.is_relative_to(at(layout.RESULTS, other)):
                return self.datasets[other].simulated
        return read_description(folder).simulated

    def statements(self, name: str) -> list[Path]:
        """What each source of labels says."""
        files = [at(layout.STATEMENTS, name, source=source) for source in self.label_sources[name]]
        replaced = any(source.rank == 0 for source in self.label_sources[name].values())
        return files if replaced or not self.datasets[name].forum else [at(layout.HASHTAGS, name), *files]

    def verdict_files(self, name: str) -> list[Path]:
        own = at(layout.VERDICTS, name)
        return [*(self.datasets[name].verdicts or []), *([own] if own.exists() else [])]

    def samples(self, name: str) -> dict[str, MakeSample]:
        """By the stem of their files."""
        return {
            sample.stem: MakeSample(
                sample=sample,
                verdicts=self.verdict_files(name),
                encoding=self.datasets[name].tags.encoding,
                corrections=self.datasets[name].tags.corrections,
                check_file=str(at(layout.CHECK_FILE, name, sample=sample.stem)),
                blank_check_file=str(at(layout.BLANK_CHECK_FILE, name, sample=sample.stem)),
                draws=str(at(layout.DRAWS, name)),
            )
            for sample in self.datasets[name].samples
            if name not in self.unlabelled
        }

    def index_files(self, name: str) -> list[Path]:
        """Enough of them to ask for the whole index, with the labels and columns that the page shows."""
        dataset = self.datasets[name]
        files = [index.SUBJECTS, *([index.COMMENTS, index.PASSAGES] if dataset.forum else [])]
        has_labels = name in self.trained and dataset.tags.targets and (dataset.forum or dataset.label_sources)
        others = ["audit/labels.csv"] * bool(has_labels) + ["work/every_columns.parquet"] * bool(dataset.catalogue)
        return [at(layout.RESULTS, name) / each for each in (*(f"explore/{each}" for each in files), *others)]

    def loop_files(self, name: str) -> list[Path]:
        """The same for `explore`, `predict` and `samples` together, and of this data set alone."""
        dataset = self.datasets[name]
        files = ["predictions/catalogue.parquet", "predictions/rates.csv"]
        files += ["predictions/similar.csv"] * bool(dataset.predict.like)
        files += ["tables/tagger_per_tag.csv"] * (name in self.trained)
        files += ["samples/summary.csv"] * bool(dataset.samples)
        files += [f"samples/{each.stem}.bins.csv" for each in dataset.samples if each.by]
        return [*self.index_files(name), *(at(layout.RESULTS, name) / each for each in files)]

    def kinds(self, name: str) -> dict[str, Kind]:
        return ARCHIVE_IMAGES if name == ARCHIVE else self.datasets[name].kinds

    def manifests(self, name: str, downloaded: bool = True) -> list[Path]:
        images = (each for each in self.datasets[name].images if downloaded or not each.downloads)
        return [at(layout.MANIFEST, name, image=image.name) for image in images]

    def image_lists(self, name: str, *scopes: str) -> list[Path]:
        return [at(layout.IMAGE_LIST, name, scope=scope) for scope in scopes if self.datasets[name].images]

    def recipe(self, name: str, recipe: str) -> Recipe:
        has_text = name == ARCHIVE or self.datasets[name].forum is not None
        return RECIPES[recipe](self.config, Available(has_text, self.kinds(name), raw=name != ARCHIVE))

    def models(self, name: str, baselines: bool = False) -> list[tuple[str, str]]:
        recipes = [*self.recipes, *(["baseline"] if baselines else [])]
        return [(recipe, model) for recipe in recipes for model in self.recipe(name, recipe).models]

    def scores(self, name: str, baselines: bool = True) -> list[Path]:
        return [at(layout.SCORES, name, recipe=recipe, model=model) for recipe, model in self.models(name, baselines)]
