"""The recipes: how each prepares and encodes its inputs, and which learners make up its models."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from talktag.model.description import ModelInfo
from talktag.settings.fields import Kind
from talktag.settings.inputs import LINES, PROSE, TEXT, Checkpoint, InputSpec, Pooling, Preprocessing, TextPreparation
from talktag.settings.training import (
    Chains,
    FineTuned,
    FrozenEncoders,
    Keywords,
    LearnerSpec,
    Linear,
    Perceptron,
    RecipeSettings,
    Words,
)

PAPER_IMAGES: dict[Kind, Preprocessing] = {
    "radio": Preprocessing(power=2.0),
    "sky": Preprocessing(),
    "picture": Preprocessing(background="white", repair=False),
}
# These do not depend on the data, so that stored vectors outlive a change of tags or split.
TUNED_IMAGES: dict[Kind, Preprocessing] = {
    "radio": Preprocessing(size=160, zoom=0.4, clip_noise=True, power=0.5),
    "sky": Preprocessing(size=160, zoom=0.4),
    "picture": Preprocessing(size=160, background="white", repair=False),
}
# What `fine_tune: auto` starts from. Plots need more pixels than the sky, and a ConvNeXt reads them better.
SMALL_NETWORKS = {"sky": "timm/resnet18.a1_in1k", "picture": "timm/convnext_atto.d2_in1k"}


@dataclass(frozen=True)
class Available:
    """What a data set has to learn from."""

    text: bool
    images: dict[str, Kind]
    raw: bool = True  # the texts and pixels themselves, and not just their vectors

    def inputs(self, pooling: Pooling, preprocessing: dict[Kind, Preprocessing]) -> dict[str, InputSpec]:
        images = {name: InputSpec(kind=kind, preprocessing=preprocessing[kind]) for name, kind in self.images.items()}
        return ({TEXT: InputSpec(pooling=pooling)} if self.text else {}) | images

    def encoders(self, names: FrozenEncoders) -> dict[str, str]:
        return {TEXT: names.text} | dict.fromkeys(self.images, names.image)

    def usable(self, learners: dict[str, LearnerSpec]) -> dict[str, LearnerSpec]:
        return {
            name: learner
            for name, learner in learners.items()
            if learner.inputs and (self.text or TEXT not in learner.inputs) and (self.raw or learner.reads == "vectors")
        }


@dataclass(frozen=True)
class Recipe:
    name: str
    seed: int
    text: TextPreparation
    inputs: dict[str, InputSpec] = field(default_factory=dict)
    learners: dict[str, LearnerSpec] = field(default_factory=dict)
    models: dict[str, list[str]] = field(default_factory=dict)  # the learners of each
    fused: bool = False  # whether the learners' logits are weighed and calibrated, or taken as they are
    uncatalogued: bool = False  # whether its text learners also learn from subjects that the catalogue lacks
    encoders: dict[str, str] = field(default_factory=dict)  # the frozen one of each input

    @property
    def networks(self) -> dict[str, FineTuned]:
        return {name: spec for name, spec in self.learners.items() if isinstance(spec, FineTuned)}

    def info(self, model: str) -> ModelInfo:
        read = {name for learner in self.models[model] for name in self.learners[learner].inputs}
        inputs = {name: spec for name, spec in self.inputs.items() if name in read}
        return ModelInfo(recipe=self.name, name=model, text=self.text, inputs=inputs, calibrated=self.fused)

    def fetched(self, fetch: Callable[[str], Checkpoint]) -> "Recipe":
        """With the checkpoint of each encoder."""
        inputs = {
            name: spec.model_copy(update={"checkpoint": fetch(self.encoders[name])})
            for name, spec in self.inputs.items()
        }
        networks = {name: spec.with_settings(checkpoint=fetch(spec.encoder)) for name, spec in self.networks.items()}
        return replace(self, inputs=inputs, learners=self.learners | networks)


def paper(settings: RecipeSettings, has: Available) -> Recipe:
    training, images = settings.training.paper, list(has.images)
    network = Perceptron(inputs=images, hidden=768, seed=settings.seed, **training.model_dump(exclude={"chains"}))
    learners = has.usable(
        {
            "text": network.with_settings(inputs=[TEXT], hidden=0, dropout=0.0),
            "text_chains": Chains(inputs=[TEXT], chains=training.chains, seed=settings.seed),
            "image": network,
            "multimodal": network.with_settings(inputs=images and [TEXT, *images]),
        }
    )
    text = TextPreparation(style="lemmas", spacy_pipeline=settings.spacy_pipeline)
    inputs, models = has.inputs("first", PAPER_IMAGES), {name: [name] for name in learners}
    return Recipe(
        "paper", settings.seed, text, inputs, learners, models, encoders=has.encoders(settings.encoders.paper)
    )


def tuned(settings: RecipeSettings, has: Available) -> Recipe:
    training, seed = settings.training.tuned, settings.seed
    # Images of the sky line up with each other, and pictures do not, so they are never stacked together.
    stacked = {name: kind for name, kind in has.images.items() if kind != "picture"} or has.images
    fine_tuned = FineTuned(inputs=list(stacked), kinds=stacked, seed=seed, **training.model_dump())
    networks = {}
    for place, name in enumerate(dict.fromkeys(settings.encoders.tuned.fine_tune if training.epochs != 0 else ())):
        networks[f"fine_tuned_{place + 1}" if place else "fine_tuned"] = fine_tuned.with_settings(
            encoder=SMALL_NETWORKS["sky" if fine_tuned.turns else "picture"] if name == "auto" else name,
            trunk="resnet" if name == "auto" and fine_tuned.turns else "whole",
            first_turn=place * training.folds,
        )
    learners = has.usable(
        {
            "text_vectors": Linear(inputs=[TEXT], folds=training.folds, seed=seed),
            "words": Words(inputs=[TEXT], folds=training.folds, seed=seed),
            "keywords": Keywords(inputs=[TEXT]),
            "image_vectors": Linear(inputs=list(has.images), folds=training.folds, seed=seed),
            **networks,
        }
    )
    text = [name for name, learner in learners.items() if learner.inputs == [TEXT]]
    image = [name for name, learner in learners.items() if TEXT not in learner.inputs]
    models = {"text": text, "image": image, "multimodal": text and image and list(learners)}
    return Recipe(
        "tuned",
        seed,
        LINES,
        has.inputs("lines", TUNED_IMAGES),
        learners,
        {k: v for k, v in models.items() if v},
        fused=True,
        uncatalogued=has.raw,
        encoders=has.encoders(settings.encoders.tuned),
    )


def baseline(settings: RecipeSettings, has: Available) -> Recipe:
    return Recipe(
        "baseline", settings.seed, PROSE, models={"every_tag": []} | ({"keyword": []} if has.text and has.raw else {})
    )


RECIPES: dict[str, Callable[[RecipeSettings, Available], Recipe]] = {
    "paper": paper,
    "tuned": tuned,
    "baseline": baseline,
}
