"""The settings, and with them the files, of the jobs whose needs follow from a recipe or from the topics."""

from collections.abc import Collection
from pathlib import Path

from talktag.errors import InputError
from talktag.labels.votes import EXCLUSIVE
from talktag.model.description import DESCRIPTION, WEIGHTS
from talktag.settings.inputs import TEXT
from talktag.settings.sections import TopicEncoderFiles, TopicRatings
from talktag.settings.training import FineTuned, TrainingFiles
from talktag.workflow import layout
from talktag.workflow.job_settings import BuildTagger, Fit, Fuse, LabelTopics, TopicFeatures, TopicRuns, TrainedFiles
from talktag.workflow.layout import at, encoder_record
from talktag.workflow.plan import ARCHIVE, BENCHMARK, Plan

# The topic benchmark's runs are dealt over this many jobs.
BENCHMARK_PARTS = 4


def frozen_encoder(plan: Plan, dataset: str, recipe: str, input: str) -> Path:
    return encoder_record(dataset, plan.recipe(dataset, recipe).encoders[input])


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


def _of_a_model(plan: Plan, dataset: str, files: TrainingFiles, inputs: Collection[str]) -> TrainingFiles:
    manifests = [at(layout.MANIFEST, dataset, image=name) for name in inputs if name != TEXT and dataset != ARCHIVE]
    alternatives = at(EXCLUSIVE, dataset) if "votes" in plan.label_sources.get(dataset, ()) else None
    return files.model_copy(update={"manifests": manifests, "alternatives": alternatives})


def fit(plan: Plan, dataset: str, recipe: str, learner: str, fold: str | None = None) -> Fit:
    chosen = plan.recipe(dataset, recipe).learners[learner]
    encoder = encoder_record(dataset, chosen.encoder) if isinstance(chosen, FineTuned) else None
    data = training_files(dataset, recipe, chosen.inputs, chosen.reads)
    if chosen.inputs == [TEXT] and plan.recipe(dataset, recipe).uncatalogued:
        data = data.model_copy(update={"text_only": at(layout.TEXT_ONLY, dataset)})
    if fold is not None:
        data = data.model_copy(update={"frames": at(layout.FRAMES, dataset, recipe=recipe, learner=learner)})
    return Fit(learner=chosen, data=data, encoder=encoder)


def _fitted_files(plan: Plan, dataset: str, recipe: str, learner: str) -> list[Path]:
    if isinstance(chosen := plan.recipe(dataset, recipe).learners[learner], FineTuned):
        return [at(layout.FITTED_FOLD, dataset, recipe=recipe, learner=learner, fold=n) for n in range(chosen.folds)]
    return [at(layout.FITTED, dataset, recipe=recipe, learner=learner)]


def fuse(plan: Plan, dataset: str, recipe: str, model: str) -> Fuse:
    info = (chosen := plan.recipe(dataset, recipe)).info(model)
    return Fuse(
        info=info,
        learners=[_fitted_files(plan, dataset, recipe, name) for name in chosen.models[model]],
        encoders={name: frozen_encoder(plan, dataset, recipe, name) for name in info.inputs if dataset != ARCHIVE},
        data=_of_a_model(plan, dataset, training_files(dataset, recipe), info.inputs),
    )


def build_tagger(plan: Plan, dataset: str) -> BuildTagger:
    networks = [(recipe, name) for recipe in plan.recipes for name in plan.recipe(dataset, recipe).networks]

    def files(recipe: str, model: str) -> TrainedFiles:
        folder, scores = (at(each, dataset, recipe=recipe, model=model) for each in (layout.MODEL, layout.SCORES))
        inputs = plan.recipe(dataset, recipe).info(model).inputs
        data = _of_a_model(plan, dataset, training_files(dataset, recipe, inputs), inputs)
        return TrainedFiles(description=folder / DESCRIPTION, weights=folder / WEIGHTS, scores=scores, data=data)

    # The catalogue does not wait for the paper's large encoders, unless they are all that is asked for.
    models = [each for each in plan.models(dataset) if each[0] == "tuned"] or plan.models(dataset)
    single = plan.datasets[dataset].predict.single_network
    return BuildTagger(
        candidates=[files(*model) for model in models],
        networks=[_fitted_files(plan, dataset, *network) for network in networks if single],
        single_network=single,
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
