"""How much sky a model's images showed."""

import numpy as np

from talktag.images.field_of_view import is_near
from talktag.images.refs import ImageRef, Images

# The others may have been trimmed, or have lost their WCS. A wider one means that each source has its own size.
LEAST_SHARE = 0.9


def common_fields(images: Images) -> dict[str, float]:
    """In degrees, of each image that has one size for nearly all subjects."""
    common = {}
    for name, own in images.items():
        fields = [each.field for each in own if isinstance(each, ImageRef)]
        usual = float(np.median(fields or 0))
        if usual and is_near(max(fields), usual) and np.mean([is_near(each, usual) for each in fields]) >= LEAST_SHARE:
            common[name] = usual
    return common
