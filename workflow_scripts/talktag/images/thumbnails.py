"""Small copies of images, for people to look at."""

import base64
import io

import numpy as np
from PIL import Image

from talktag.images.refs import Located, Problem
from talktag.images.usable import BadImage


def thumbnail(image: Located, kind: str, size: int) -> Image.Image | None:
    if isinstance(image, Problem):
        return None
    try:
        picture = as_picture(image.pixels("white", repair=False) if kind == "picture" else image.pixels(), kind)
    except BadImage:
        return None
    picture.thumbnail((size, size))
    return picture


def as_picture(pixels: np.ndarray, kind: str) -> Image.Image:
    pixels = np.nan_to_num(pixels)
    if kind == "radio" and len(pixels) == 1:  # a plain map, whose lobes are faint beside its peak
        pixels = np.sqrt(pixels)
    rgb = np.broadcast_to(pixels, (3, *pixels.shape[1:])).transpose(1, 2, 0)
    return Image.fromarray((rgb * 255).round().astype(np.uint8))


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def thumbnail_url(image: Located, kind: str, size: int = 160) -> str | None:
    if (picture := thumbnail(image, kind, size)) is None:
        return None
    buffer = io.BytesIO()
    picture.save(buffer, "WEBP", quality=75)
    return data_url(buffer.getvalue(), "image/webp")
