"""Small copies of images, for people to look at."""

import base64
import io

import numpy as np
from PIL import Image

from talktag.images.refs import Located, Problem
from talktag.images.usable import BadImage

SKY_GREY = 0.15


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
    if kind == "radio" and len(pixels) == 1:
        # A bright source's lobes need a square root to show, but that would drown a faint source in its noise.
        sky = np.nanmedian(pixels).clip(1e-6, 0.999)
        pixels = pixels ** (np.log(SKY_GREY) / np.log(sky)).clip(0.5, 2)
    rgb = np.broadcast_to(np.nan_to_num(pixels), (3, *pixels.shape[1:])).transpose(1, 2, 0)
    return Image.fromarray((rgb * 255).round().astype(np.uint8))


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def thumbnail_url(image: Located, kind: str, size: int = 160) -> str | None:
    if (picture := thumbnail(image, kind, size)) is None:
        return None
    buffer = io.BytesIO()
    picture.save(buffer, "WEBP", quality=75)
    return data_url(buffer.getvalue(), "image/webp")
