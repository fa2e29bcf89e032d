"""How an input is made ready for a model. A trained model keeps these, so their meaning may not change."""

from typing import Literal

from talktag.settings.fields import Kind
from talktag.settings.records import Record

# The name of the input that holds the comments. Every other input is an image.
TEXT = "text"

Background = Literal["black", "white"]
Pooling = Literal["first", "mean", "lines", "logits", "pair"]


class TextPreparation(Record):
    """`lemmas` is the paper's. `prose` keeps every word, negations and numbers included, and `lines` the breaks too."""

    style: Literal["lemmas", "prose", "lines"]
    spacy_pipeline: str | None = None


LEMMAS, PROSE, LINES = TextPreparation(style="lemmas"), TextPreparation(style="prose"), TextPreparation(style="lines")


class Preprocessing(Record):
    """How an image is stretched and framed."""

    size: int | None = None  # pixels a side; None for the encoder's own
    power: float = 1.0
    clip_noise: bool = False
    # The share of the field that would fit at the centre's magnification. Below 1, the outskirts are squeezed
    # rather than cropped, so a source a few pixels wide and one that runs over the edge both show.
    zoom: float = 1.0
    background: Background = "black"
    # Whether fill values and hot pixels are kept out of the scale, and an oblong is padded rather than stretched.
    repair: bool = True


class Checkpoint(Record):
    """An encoder's files, named by their content."""

    name: str  # a hub name, a folder, torchvision:<model> or torchvision:<model>:<weights file>
    location: str
    digest: str
    revision: str | None = None
    # A model keeps the format that it learned with. In format 1, images are scaled by the stated mean, deviation and
    # crop alone, and the digest covers fewer kinds of file.
    format: Literal[1, 2] = 1


class InputSpec(Record):
    """How a text or an image becomes a vector."""

    pooling: Pooling = "first"
    kind: Kind | None = None
    preprocessing: Preprocessing | None = None
    checkpoint: Checkpoint | None = None  # None until it is fetched, and for an archive's embeddings
