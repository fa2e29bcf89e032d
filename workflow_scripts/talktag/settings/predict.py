"""A data set's `predict`."""

from typing import Annotated, Literal

from talktag.settings.fields import AsTyped, Count, OneOrMore
from talktag.settings.records import Section

AFFECTS_RESULTS = False


class Predict(Section):
    background: Count = 1000
    single_network: bool | Literal["auto"] = "auto"
    candidates: Count = 5000
    per_list: Count = 200
    like: Annotated[list[Annotated[str, AsTyped]], OneOrMore] = []
