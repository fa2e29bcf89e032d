"""What makes an image unusable."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from talktag.errors import InputError
from talktag.settings import limits

# A cutout about a source in the very corner of a survey is three quarters blank.
MOST_BLANK = 0.8


class BadImage(Exception):
    """One image cannot be used. It costs its subject, not the run."""


class MachineFault(OSError, InputError):
    """An image could not be read, but may be sound. It stops the run, so that no answer is stored."""


TOO_MANY_PIXELS = f"over the limit of {limits.IMAGE_PIXELS:,} pixels"
# Of the system's errors, only these tell of the image, and only where they name its path.
_NO_SUCH_FILE = (errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.ELOOP)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.ENOENT)
_PILLOW_OUT_OF_MEMORY = ("out of memory", "decoder error -9")


@contextmanager
def as_bad_image(path: Path | str = "") -> Iterator[None]:
    """Errors in reading an image become BadImage, unless the machine is at fault."""
    try:
        yield
    except BadImage:
        raise
    except Exception as error:  # each decoder has its own kinds for a damaged file
        _raise_machine_fault(error, path)
        reasons = {
            FileNotFoundError: "missing",
            Image.UnidentifiedImageError: "not a PNG, JPEG, TIFF or FITS file",
            Image.DecompressionBombError: TOO_MANY_PIXELS,
        }
        raise BadImage(reasons.get(type(error)) or " ".join(f"unreadable: {error}".split())) from error


def _raise_machine_fault(error: BaseException | None, path: Path | str) -> None:
    """Libraries wrap errors in their own, so the causes count too."""
    while error:
        if isinstance(error, MachineFault | MemoryError | ImportError):
            raise error
        if isinstance(error, OSError) and str(error).startswith(_PILLOW_OUT_OF_MEMORY):
            raise MemoryError(str(error))
        if isinstance(error, OSError) and error.errno:
            if error.errno in _NO_SUCH_FILE and (not path or Path(str(error.filename)) == Path(path)):
                return
            advice = "Check the folder that TMPDIR names" if error.errno in _NO_ROOM else "Mend that, and run again"
            raise MachineFault(error.errno, f"{error.strerror}, while reading {path or 'an image'}. {advice}")
        error = error.__cause__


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
