"""What makes an image unusable."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import Image

from talktag.files import limits

# A cutout about a source in the very corner of a survey is three quarters blank.
MOST_BLANK = 0.8


class BadImage(Exception):
    """One image cannot be used. It costs its subject, not the run."""


TOO_MANY_PIXELS = f"over the limit of {limits.IMAGE_PIXELS:,} pixels"


@contextmanager
def as_bad_image() -> Iterator[None]:
    try:
        yield
    except (BadImage, MemoryError, ImportError):
        raise
    except FileNotFoundError as error:
        raise BadImage("missing") from error
    except Image.UnidentifiedImageError as error:
        raise BadImage("not a PNG, JPEG, TIFF or FITS file") from error
    except Image.DecompressionBombError as error:
        raise BadImage(TOO_MANY_PIXELS) from error
    except Exception as error:  # each decoder has its own kinds for a damaged file
        raise BadImage(" ".join(f"unreadable: {error}".split())) from error


def require_size(pixels: int) -> None:
    if pixels > limits.IMAGE_PIXELS:
        raise BadImage(TOO_MANY_PIXELS)


def require_content(pixels: np.ndarray) -> None:
    """Refuse decoded pixels that show nothing of their subject."""
    blank = np.isnan(pixels[0])
    if (share := np.count_nonzero(blank) / blank.size) > 0.5:
        middle = blank[tuple(slice(3 * length // 8, 5 * length // 8 + 1) for length in blank.shape)]
        # A map that is masked down to its source is blank nearly all the way round, and shows all that it should.
        masked = np.concatenate([blank[0], blank[-1], blank[:, 0], blank[:, -1]]).mean() > 0.95
        if middle.all() or (share > MOST_BLANK and not masked):
            raise BadImage(f"{share:.0%} of its pixels are blank")
    if is_flat(pixels):
        raise BadImage("every pixel has the same value")


def is_flat(pixels: np.ndarray) -> bool:
    return not any(np.fmax.reduce(plane, axis=None) > np.fmin.reduce(plane, axis=None) for plane in pixels)
