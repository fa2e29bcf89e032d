"""What a configuration asks for: its data sets, their recipes and the files that connect them."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import Any

from talktag.config import Config, Dataset, Kind, parse_config
from talktag.demo.settings import DATASET as DEMO
from talktag.errors import InputError
from talktag.recipes import ENCODERS, RECIPES, Recipe, encoder_name

# The paper's archive enters the DAG as a data set that already has its embeddings.
ARCHIVE = "reproduce"
ARCHIVE_IMAGES: dict[str, Kind] = {"radio": "radio", "ir": "sky"}


def encoder_record(name: str) -> str:
    """Named after the encoder, so that configurations which share a folder do not overwrite each other's."""
    return f"results/encoders/{hashlib.sha256(name.encode()).hexdigest()[:12]}.json"


class Plan:
    def __init__(self, given: dict[str, Any]) -> None:
        self.demo = not given.get("datasets")
        self.config: Config = parse_config(given | {"datasets": given.get("datasets") or {"demo": DEMO}})
        self.datasets: dict[str, Dataset] = self.config.datasets
        self.recipes = list(dict.fromkeys(self.config.recipes))
        if not self.demo:
            self._require_sources_outside_results()

    def _require_sources_outside_results(self) -> None:
        """Snakemake deletes a job's outputs before it starts, even one that the user has filled in."""
        for name in self.datasets:
            for file in self.source_files(name):
                if Path(file).resolve().is_relative_to(Path("results", name).resolve()):
                    raise InputError(f"{file}: is in results/{name}, where a run overwrites it. Move it to your data.")

    @cached_property
    def trained(self) -> list[str]:
        return [name for name, dataset in self.datasets.items() if not dataset.model]

    @cached_property
    def encoders(self) -> dict[str, str]:
        """Each encoder's name, by the stem of its record."""
        names = [encoder_name(self.config, recipe, role) for recipe, roles in ENCODERS.items() for role in roles]
        topics = self.config.topic_encoders
        names += filter(None, [*topics.text, topics.image, topics.entailment, topics.reranker])
        return {Path(encoder_record(name)).stem: name for name in names}

    def encoder_file(self, recipe: str, role: str) -> str:
        return encoder_record(encoder_name(self.config, recipe, role))

    def root(self, name: str) -> Path:
        return Path(self.datasets[name].root).expanduser()

    def model_folder(self, name: str) -> Path:
        if not (given := self.datasets[name].model):
            return Path("results", name, "model")
        folder = self.root(name) / Path(given).expanduser()
        folder = folder if folder.exists() or not given.startswith("results/") else Path(given)
        # Spelt as the rules spell it, a model that this configuration trains is trained before it is used.
        for results in (Path("results", other) for other in self.trained):
            if folder.resolve().is_relative_to(results.resolve()):
                return results / folder.resolve().relative_to(results.resolve())
        return folder

    def source_files(self, name: str, *sections: str) -> list[str]:
        """The user's own files, by the section of the configuration that names them."""
        dataset = self.datasets[name]
        named: dict[str, Any] = {
            "forum": dataset.forum and [*dataset.forum.comments, dataset.forum.tags],
            "catalogue": dataset.catalogue and [dataset.catalogue.path],
            "labels": dataset.labels and [dataset.labels.path],
            "corrections": [dataset.tags.corrections],
            "topics": [dataset.topics.titles, *dataset.topics.ratings],
        }
        return [str(self.root(name) / file) for section in sections or named for file in named[section] or () if file]

    def rating_files(self) -> list[str]:
        ratings = self.config.topic_ratings
        names = ratings and (ratings.topics, ratings.text, ratings.images, ratings.captions, ratings.pagerank)
        return [str(Path(ratings.root).expanduser() / name) for name in names or () if ratings and name]

    def images(self, name: str) -> dict[str, Kind]:
        return ARCHIVE_IMAGES if name == ARCHIVE else {image.name: image.kind for image in self.datasets[name].images}

    def recipe(self, name: str, recipe: str) -> Recipe:
        has_text = name == ARCHIVE or self.datasets[name].forum is not None
        return RECIPES[recipe](self.config, has_text, self.images(name), raw=name != ARCHIVE)

    def models(self, name: str, baselines: bool = False) -> list[tuple[str, str]]:
        recipes = [*self.recipes, *(["baseline"] if baselines else [])]
        return [(recipe, model) for recipe in recipes for model in self.recipe(name, recipe).models]

    def model_inputs(self, name: str, recipe: str, model: str) -> list[str]:
        found = self.recipe(name, recipe)
        return [each for each in found.inputs if any(each in found.members[m]["inputs"] for m in found.models[model])]

    def training_files(self, name: str, recipe: str, inputs: list[str], vectors: bool = False) -> dict[str, str]:
        """The files that models.loading.load_training_data takes."""
        folder = f"results/{name}"
        files = {"dataset": f"{folder}/dataset.parquet", "targets": f"{folder}/work/targets.json"}
        if "text" in inputs and name != ARCHIVE:
            files["texts"] = f"{folder}/text/{recipe}.parquet"
        embeddings = f"{folder}/embeddings/{'paper' if name == ARCHIVE else recipe}"
        return files | {f"vectors_{each}": f"{embeddings}/{each}.parquet" for each in inputs if vectors}
