"""Making a map show as much sky as those that a model learned from."""

import numpy as np

from talktag.images.repair import source_place, square_side
from talktag.images.usable import BadImage, require_size
from talktag.settings.sizes import in_words

# Fields that differ by this share, or by a pixel, are the same.
NEAR = 0.03
# A map is padded if it spans this share of the field. A narrower one may have lost a source's lobes.
LEAST_SPAN = 0.85


def is_near(own: float, wanted: float, scale: float = 0) -> bool:
    return abs(own - wanted) <= max(NEAR * wanted, scale)


def at_field(plane: np.ndarray, reference: tuple[float, float] | None, scale: float, field: float) -> np.ndarray:
    """A square about the subject, of whole pixels of `scale` degrees, and NaN beyond the map."""
    if (own := scale * square_side(plane.shape, reference)) < LEAST_SPAN * field:
        raise BadImage(f"it shows {in_words(own)}, and the model needs {in_words(field)}; give a wider cutout")
    side = max(round(field / scale), 2)
    require_size(side**2)
    top, left = (round(place - side / 2) for place in source_place(plane.shape, reference))
    kept = plane[max(top, 0) : top + side, max(left, 0) : left + side]
    before = np.maximum([-top, -left], 0)
    return np.pad(kept, list(zip(before, side - before - kept.shape, strict=True)), constant_values=np.nan)
