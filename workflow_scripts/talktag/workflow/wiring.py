"""The settings, and with them the files, of the jobs whose needs follow from a recipe or from the topics."""

from collections.abc import Collection
from pathlib import Path

from talktag.files.errors import InputError
from talktag.learners.base import PixelLearner
from talktag.models.description import DESCRIPTION, WEIGHTS
from talktag.settings.files import TopicEncoderFiles, TrainedFiles, TrainingFiles
from talktag.settings.inputs import TEXT
from talktag.settings.topics import TopicRatings
from talktag.workflow import layout
from talktag.workflow.job_settings import BuildTagger, Fit, Fuse, LabelTopics, TopicFeatures, TopicRuns
from talktag.workflow.layout import at, encoder_record
from talktag.workflow.plan import ARCHIVE, BENCHMARK, Plan

# The topic benchmark's runs are dealt over this many jobs.
BENCHMARK_PARTS = 4


def frozen_encoder(plan: Plan, dataset: str, recipe: str, input: str) -> Path:
    names = getattr(plan.config.encoders, recipe)
    return encoder_record(dataset, names.text if input == TEXT else names.image)


def to_embed(plan: Plan, dataset: str, recipe: str, input: str) -> Path:
    """The table of the subjects whose vectors are needed."""
    return at(
        layout.ALL_LABELLED if input == TEXT and plan.recipe(dataset, recipe).uncatalogued else layout.LABELLED, dataset
    )


def training_files(dataset: str, recipe: str, inputs: Collection[str] = (), reads: str = "vectors") -> TrainingFiles:
    stored = "paper" if dataset == ARCHIVE else recipe
    return TrainingFiles(
        dataset=at(layout.DATASET, dataset),
        targets=at(layout.TARGETS, dataset),
        texts=at(layout.TEXTS, dataset, recipe=recipe) if TEXT in inputs and dataset != ARCHIVE else None,
        vectors={
            name: at(layout.EMBEDDINGS, dataset, recipe=stored, input=name) for name in inputs if reads == "vectors"
        },
        manifests=[at(layout.MANIFEST, dataset, image=name) for name in inputs if reads == "pixels"],
    )


def _with_images(files: TrainingFiles, dataset: str, inputs: Collection[str]) -> TrainingFiles:
    names = [name for name in inputs if name != TEXT and dataset != ARCHIVE]
    return files.model_copy(update={"manifests": [at(layout.MANIFEST, dataset, image=name) for name in names]})


def fit(plan: Plan, dataset: str, recipe: str, learner: str, fold: str | None = None) -> Fit:
    chosen = plan.recipe(dataset, recipe).learners[learner]
    network = plan.recipe(dataset, recipe).networks.get(learner)
    encoder = encoder_record(dataset, network) if network else None
    data = training_files(dataset, recipe, chosen.inputs, chosen.reads)
    if chosen.inputs == [TEXT] and plan.recipe(dataset, recipe).uncatalogued:
        data = data.model_copy(update={"text_only": at(layout.TEXT_ONLY, dataset)})
    if fold is not None:
        data = data.model_copy(update={"frames": at(layout.FRAMES, dataset, recipe=recipe, learner=learner)})
    return Fit(learner=chosen, data=data, encoder=encoder)


def _fitted_files(plan: Plan, dataset: str, recipe: str, learner: str) -> list[Path]:
    if isinstance(chosen := plan.recipe(dataset, recipe).learners[learner], PixelLearner):
        return [at(layout.FITTED_FOLD, dataset, recipe=recipe, learner=learner, fold=n) for n in range(chosen.folds)]
    return [at(layout.FITTED, dataset, recipe=recipe, learner=learner)]


def fuse(plan: Plan, dataset: str, recipe: str, model: str) -> Fuse:
    chosen = plan.recipe(dataset, recipe)

    return Fuse(
        text=chosen.text,
        inputs=chosen.inputs_of(model),
        fused=chosen.fused,
        learners=[_fitted_files(plan, dataset, recipe, name) for name in chosen.models[model]],
        encoders={
            name: frozen_encoder(plan, dataset, recipe, name) for name in chosen.inputs_of(model) if dataset != ARCHIVE
        },
        data=_with_images(training_files(dataset, recipe), dataset, chosen.inputs_of(model)),
    )


def build_tagger(plan: Plan, dataset: str) -> BuildTagger:
    networks = [(recipe, name) for recipe in plan.recipes for name in plan.recipe(dataset, recipe).networks]

    def files(recipe: str, model: str) -> TrainedFiles:
        folder, chosen = at(layout.MODEL, dataset, recipe=recipe, model=model), plan.recipe(dataset, recipe)
        data = _with_images(training_files(dataset, recipe, chosen.inputs_of(model)), dataset, chosen.inputs_of(model))
        if own := [name for name in chosen.networks if name in chosen.models[model]]:
            data = data.model_copy(update={"frames": at(layout.FRAMES, dataset, recipe=recipe, learner=own[0])})
        scores = at(layout.SCORES, dataset, recipe=recipe, model=model)
        return TrainedFiles(description=folder / DESCRIPTION, weights=folder / WEIGHTS, scores=scores, data=data)

    single = plan.datasets[dataset].predict.single_network
    return BuildTagger(
        candidates=[files(*model) for model in plan.models(dataset)],
        networks=[_fitted_files(plan, dataset, *network) for network in networks if single],
        forced=single is True,
        kinds=plan.kinds(dataset),
        seed=plan.config.seed,
    )


def _topic_features(plan: Plan, dataset: str, rated: bool, pictures: bool) -> TopicFeatures:
    names, ratings = plan.config.topic_encoders, plan.topic_ratings
    wanted = {
        "image": pictures and names.image,
        "entailment": rated and names.entailment,
        "reranker": rated and names.reranker,
    }
    encoders = TopicEncoderFiles(
        text=[encoder_record(dataset, name) for name in (names.text if rated else names.text[:1])],
        **{role: encoder_record(dataset, name) for role, name in wanted.items() if name},
    )
    # Only the benchmark's runs depend on these.
    unused = {name: type(ratings).model_fields[name].default for name in ("folds", "epochs", "runs")} if ratings else {}
    return TopicFeatures(ratings=ratings.model_copy(update=unused) if ratings else None, encoders=encoders)


def label_topics(plan: Plan, dataset: str) -> LabelTopics:
    own, paper = plan.datasets[dataset], plan.topic_ratings
    pictures = bool(own.images and (own.topics.ratings or (paper and paper.image_folder)))
    features = _topic_features(plan, dataset, bool(own.topics.ratings or paper), pictures)
    return LabelTopics(**dict(features), topics=own.topics, kinds=own.kinds, seed=plan.config.seed)


def _required_ratings(plan: Plan) -> TopicRatings:
    if not plan.topic_ratings:
        raise InputError("topic_benchmark needs `topic_ratings` in the configuration; see docs/topics.md.")
    return plan.topic_ratings


def topic_features(plan: Plan) -> TopicFeatures:
    return _topic_features(plan, BENCHMARK, True, bool(_required_ratings(plan).image_folder))


def topic_runs(plan: Plan, shard: str) -> TopicRuns:
    ratings = _required_ratings(plan)
    seeds = range(plan.config.seed, plan.config.seed + ratings.runs)[int(shard) :: BENCHMARK_PARTS]
    return TopicRuns(folds=ratings.folds, epochs=ratings.epochs, seeds=list(seeds))


def rating_files(plan: Plan) -> list[str]:
    """The paper's ratings, with every picture."""
    if not (ratings := plan.topic_ratings):
        return []
    return [*ratings.files(), *map(str, sorted(ratings.image_folder.glob("*/*")) if ratings.image_folder else [])]
