"""The first step: fitting one learner, or one fold of a fine-tuned one. In the workflow, each is a job."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from talktag.learners.kinds import Fitted, code_of
from talktag.learners.subjects import TEST, Subjects
from talktag.settings.training import FineTuned, LearnerSpec

if TYPE_CHECKING:
    from talktag.machine.hardware import Hardware


def fit_fold(spec: LearnerSpec, subjects: Subjects, fold: int = 0, hardware: "Hardware | None" = None) -> Fitted:
    """Its `held_out` logits cover the examples and the test subjects. A learner of vectors fits all folds at once."""
    examples, test = subjects.examples, subjects.only(TEST)
    fitted = code_of(spec).fit(spec, examples, *([fold, hardware] if isinstance(spec, FineTuned) else []))
    scored = [examples.by_id(fitted.logits(examples)) if fitted.held_out is None else fitted.held_out]
    scored += [test.by_id(fitted.logits(test, hardware))] if len(test) else []
    return Fitted(fitted.spec, fitted.arrays, pd.concat(scored))


def merge_folds(folds: Sequence[Fitted]) -> Fitted:
    """Each subject's logits are the mean of the folds that scored it."""
    arrays = {name: array for fold in folds for name, array in fold.arrays.items()}
    scored = [fold.held_out for fold in folds if fold.held_out is not None]
    mean = np.ma.masked_invalid([each.loc[scored[0].index].to_numpy() for each in scored]).mean(axis=0)
    return Fitted(folds[0].spec, arrays, pd.DataFrame(mean.filled(np.nan), scored[0].index))
