"""The last steps to a catalogue's model: one quick network for its images, and a sense of what is familiar."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from talktag.encoders.hardware import Hardware
from talktag.learners.base import Fitted
from talktag.learners.distilling import distil, student_of
from talktag.learners.examples import Frames, Inputs
from talktag.learners.frames import framed_anew
from talktag.models.familiarity import Familiarity
from talktag.models.fusion import Fusion
from talktag.models.model import Model
from talktag.prediction.tagged import Tagged


def finish(
    model: Model,
    start: Fitted | None,
    parts: Sequence[Inputs],
    discussed: np.ndarray,
    tagged: Tagged,
    hardware: Hardware,
) -> Model:
    """`parts` are the examples, the test subjects and the untagged sample. `tagged`, of them all, is kept in step."""
    if not model.decoding:
        return model
    ends = np.cumsum([len(part) for part in parts])
    if start and list(model.inputs) == start.learner.inputs:
        model, parts = _single_network(model, start, parts, tagged.probabilities[ends[1] :], hardware)
        answers, features = zip(*(model.probabilities_and_features(part, hardware) for part in parts), strict=True)
        tagged.probabilities[~tagged.out_of_fold] = np.vstack(answers)[~tagged.out_of_fold]
    else:
        features = tuple(map(model.image_vectors, parts))
    # Nobody has looked at the rest of the catalogue, which may hold anything.
    looked_at = [(parts[0], features[0]), (parts[2].take(discussed), {k: v[discussed] for k, v in features[2].items()})]
    model = replace(model, familiarity=Familiarity.fit(looked_at, model.inputs))
    tagged.familiar[ends[0] :] = np.concatenate([model.familiar(parts[each], features[each]) for each in (1, 2)])
    tagged.predicted[:] = (tagged.probabilities >= model.thresholds) & tagged.familiar[:, None]
    return model


def _single_network(
    teacher: Model, start: Fitted, parts: Sequence[Inputs], for_untagged: np.ndarray, hardware: Hardware
) -> tuple[Model, list[Inputs]]:
    """Also `parts`, framed for it. It never sees a test subject."""
    examples, _, untagged = parts
    learner = student_of(start, len(examples), len(examples) + len(untagged))
    framed = framed_anew(learner, parts, hardware.threads)
    first, last = framed[0].frames, framed[2].frames
    assert first and last
    frames = Frames(first.pixels, np.concatenate([first.places, last.places]))
    taught = np.vstack([teacher.probabilities(examples, hardware), for_untagged])
    exclusive = teacher.fusion.exclusive and not teacher.prefilter
    fitted, intercepts = distil(learner, start, frames, taught, exclusive, hardware)
    fusion = replace(Fusion.identity(learner.tags), intercepts=intercepts[None], exclusive=exclusive)
    return Model(teacher.info, [fitted], fusion, teacher.thresholds), framed
