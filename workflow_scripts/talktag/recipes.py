"""The recipes, as data: how each prepares and encodes its inputs, and which members make up its models."""

from dataclasses import dataclass, field
from typing import Any

from talktag.config import Config, Kind

ENCODERS = {
    "paper": {"text": "google-bert/bert-base-uncased", "image": "google/vit-base-patch16-224"},
    "tuned": {
        "text": "sentence-transformers/all-mpnet-base-v2",
        "image": "timm/resnet18.a1_in1k",
        "fine_tune": "timm/resnet18.a1_in1k",
    },
}
PAPER_VIEWS: dict[Kind, dict[str, Any]] = {"radio": {"power": 2.0}, "sky": {}, "picture": {"background": "white"}}
# These do not depend on the data, so that stored vectors outlive a change of tags or split.
TUNED_VIEWS: dict[Kind, dict[str, Any]] = {
    "radio": {"size": 160, "zoom": 0.4, "clip_noise": True, "power": 0.5},
    "sky": {"size": 160, "zoom": 0.4},
    "picture": {"size": 160, "background": "white"},
}


@dataclass(frozen=True)
class Recipe:
    text: dict[str, Any]  # the arguments of text.prepare_texts
    inputs: dict[str, dict[str, Any]] = field(default_factory=dict)  # "text" or an image: pooling, view
    members: dict[str, dict[str, Any]] = field(default_factory=dict)  # learner, inputs, settings
    models: dict[str, list[str]] = field(default_factory=dict)  # the members of each
    fused: bool = False  # whether members' logits are weighed and calibrated, or taken as they are


def encoder_name(config: Config, recipe: Any, role: str) -> str:
    return getattr(config.encoders.get(recipe), role, None) or ENCODERS[recipe][role]


def _member(learner: str, inputs: list[str], **settings: Any) -> dict[str, Any]:
    return {"learner": learner, "inputs": inputs, "settings": settings}


def _inputs(text: bool, pooling: str, images: dict[str, Kind], views: dict[Kind, Any]) -> dict[str, Any]:
    pictures = {name: {"pooling": "first", "view": views[kind], "kind": kind} for name, kind in images.items()}
    return ({"text": {"pooling": pooling}} if text else {}) | pictures


def paper(config: Config, text: bool, images: dict[str, Kind], raw: bool = True) -> Recipe:
    network = config.training.paper.model_dump(exclude={"chains"}) | {"seed": config.seed}
    members = {}
    if text:
        members["text"] = _member("network", ["text"], hidden=0, **network | {"dropout": 0})
        members["text_chains"] = _member("chains", ["text"], chains=config.training.paper.chains, seed=config.seed)
    if images:
        members["image"] = _member("network", [*images], hidden=768, **network)
    if text and images:
        members["multimodal"] = _member("network", ["text", *images], hidden=768, **network)
    return Recipe(
        {"style": "lemmas", "spacy_pipeline": config.spacy_pipeline},
        _inputs(text, "first", images, PAPER_VIEWS),
        members,
        {name: [name] for name in members},
    )


def tuned(config: Config, text: bool, images: dict[str, Kind], raw: bool = True) -> Recipe:
    """Without the `raw` texts and images, only the members that learn from stored vectors are left."""
    training = config.training.tuned
    folds = {"folds": training.folds, "seed": config.seed}
    from_text, from_images = {}, {}
    if text:
        from_text["text_vectors"] = _member("linear", ["text"], **folds)
    if text and raw:
        from_text |= {"words": _member("words", ["text"], **folds), "keywords": _member("keywords", ["text"])}
    if images:
        from_images["image_vectors"] = _member("linear", [*images], **folds)
    if images and raw and training.epochs:
        # Images of the sky line up with each other, and pictures do not, so they are never stacked together.
        kinds = {name: kind for name, kind in images.items() if kind != "picture"} or images
        settings = training.model_dump() | folds | {"kinds": kinds}
        from_images["fine_tuned"] = _member("fine_tuned", [*kinds], **settings)
    models = {"text": [*from_text], "image": [*from_images]}
    models["multimodal"] = [*from_text, *from_images] if text and images else []
    return Recipe(
        {"style": "prose"},
        _inputs(text, "mean", images, TUNED_VIEWS),
        from_text | from_images,
        {name: members for name, members in models.items() if members},
        fused=True,
    )


def baseline(config: Config, text: bool, images: dict[str, Kind], raw: bool = True) -> Recipe:
    return Recipe({"style": "prose"}, models={"every_tag": []} | ({"keyword": []} if text and raw else {}))


RECIPES = {"paper": paper, "tuned": tuned, "baseline": baseline}
