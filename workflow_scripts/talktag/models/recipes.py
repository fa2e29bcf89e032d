"""The recipes: how each prepares and encodes its inputs, and which learners make up its models."""

from collections.abc import Callable
from dataclasses import dataclass, field

from talktag.learners.base import Learner
from talktag.learners.chains import Chains
from talktag.learners.fine_tuned import FineTuned
from talktag.learners.keywords import Keywords
from talktag.learners.linear import Linear
from talktag.learners.network import Network
from talktag.learners.words import Words
from talktag.settings.fields import Kind
from talktag.settings.inputs import LINES, PROSE, TEXT, InputSpec, Pooling, Preprocessing, TextPreparation
from talktag.settings.training import RecipeSettings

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


@dataclass(frozen=True)
class Available:
    """What a data set has to learn from."""

    text: bool
    images: dict[str, Kind]
    raw: bool = True  # the texts and pixels themselves, and not just their vectors

    def inputs(self, pooling: Pooling, preprocessing: dict[Kind, Preprocessing]) -> dict[str, InputSpec]:
        images = {name: InputSpec(kind=kind, preprocessing=preprocessing[kind]) for name, kind in self.images.items()}
        return ({TEXT: InputSpec(pooling=pooling)} if self.text else {}) | images

    def usable(self, learners: dict[str, Learner]) -> dict[str, Learner]:
        return {
            name: learner
            for name, learner in learners.items()
            if learner.inputs and (self.text or TEXT not in learner.inputs) and (self.raw or learner.reads == "vectors")
        }


@dataclass(frozen=True)
class Recipe:
    text: TextPreparation
    inputs: dict[str, InputSpec] = field(default_factory=dict)
    learners: dict[str, Learner] = field(default_factory=dict)
    models: dict[str, list[str]] = field(default_factory=dict)  # the learners of each
    fused: bool = False  # whether the learners' logits are weighed and calibrated, or taken as they are
    uncatalogued: bool = False  # whether its text learners also learn from subjects that the catalogue lacks
    networks: dict[str, str] = field(default_factory=dict)  # the encoder that each fine-tuned learner starts from

    def inputs_of(self, model: str) -> dict[str, InputSpec]:
        read = {name for learner in self.models[model] for name in self.learners[learner].inputs}
        return {name: spec for name, spec in self.inputs.items() if name in read}


def paper(settings: RecipeSettings, has: Available) -> Recipe:
    training, images = settings.training.paper, list(has.images)
    network = Network(inputs=images, hidden=768, seed=settings.seed, **training.model_dump(exclude={"chains"}))
    learners = has.usable(
        {
            "text": network.with_settings(inputs=[TEXT], hidden=0, dropout=0.0),
            "text_chains": Chains(inputs=[TEXT], chains=training.chains, seed=settings.seed),
            "image": network,
            "multimodal": network.with_settings(inputs=images and [TEXT, *images]),
        }
    )
    text = TextPreparation(style="lemmas", spacy_pipeline=settings.spacy_pipeline)
    return Recipe(text, has.inputs("first", PAPER_IMAGES), learners, {name: [name] for name in learners})


def tuned(settings: RecipeSettings, has: Available) -> Recipe:
    training, seed = settings.training.tuned, settings.seed
    # Images of the sky line up with each other, and pictures do not, so they are never stacked together.
    stacked = {name: kind for name, kind in has.images.items() if kind != "picture"} or has.images
    encoders = dict.fromkeys(settings.encoders.tuned.fine_tune if stacked and training.epochs and has.raw else ())
    networks = {f"fine_tuned_{index + 1}" if index else "fine_tuned": name for index, name in enumerate(encoders)}
    fine_tuned = FineTuned(inputs=list(stacked), kinds=stacked, seed=seed, **training.model_dump())
    learners = has.usable(
        {
            "text_vectors": Linear(inputs=[TEXT], folds=training.folds, seed=seed),
            "words": Words(inputs=[TEXT], folds=training.folds, seed=seed),
            "keywords": Keywords(inputs=[TEXT]),
            "image_vectors": Linear(inputs=list(has.images), folds=training.folds, seed=seed),
            **{name: fine_tuned.with_settings(first_turn=n * training.folds) for n, name in enumerate(networks)},
        }
    )
    text = [name for name, learner in learners.items() if learner.inputs == [TEXT]]
    image = [name for name, learner in learners.items() if TEXT not in learner.inputs]
    models = {"text": text, "image": image, "multimodal": text and image and list(learners)}
    return Recipe(
        LINES,
        has.inputs("lines", TUNED_IMAGES),
        learners,
        {k: v for k, v in models.items() if v},
        fused=True,
        uncatalogued=has.raw,
        networks=networks,
    )


def baseline(settings: RecipeSettings, has: Available) -> Recipe:
    return Recipe(PROSE, models={"every_tag": []} | ({"keyword": []} if has.text and has.raw else {}))


RECIPES: dict[str, Callable[[RecipeSettings, Available], Recipe]] = {
    "paper": paper,
    "tuned": tuned,
    "baseline": baseline,
}
