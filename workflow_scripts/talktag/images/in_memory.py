"""Images that are decoded once, and then shown to every network that needs them."""

import hashlib
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from talktag.images.refs import ImageRef, Located, Problem
from talktag.settings.inputs import Background, Preprocessing


@dataclass(frozen=True, kw_only=True)
class InMemory(ImageRef):
    source: ImageRef
    decoded: np.ndarray
    decoding: tuple[Background, bool]

    def pixels(self, background: Background = "black", repair: bool = True) -> np.ndarray:
        return self.decoded if (background, repair) == self.decoding else self.source.pixels(background, repair)

    def checked(self) -> Self:
        content = f"{self.decoded.shape}".encode() + self.decoded.tobytes()
        return replace(self, digest=self.source.digest or hashlib.sha256(content).hexdigest())


def in_memory(image: Located, how: Preprocessing) -> Located:
    if isinstance(image, Problem):
        return image
    if isinstance(decoded := image.usable(how.background, how.repair), Problem):
        return decoded
    return InMemory(image.path, source=image, decoded=decoded, decoding=(how.background, how.repair))
