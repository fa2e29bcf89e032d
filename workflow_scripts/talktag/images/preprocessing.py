"""How an image is stretched and framed for a network, and choosing that from the training images."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
import torch
from torch.nn import functional

from talktag.images.refs import ImageRef, Images, Located
from talktag.images.repair import level_and_sigma
from talktag.images.usable import BadImage
from talktag.settings.inputs import Preprocessing

NOISE_SIGMAS = 3
# On a CPU, a stack that stays in the cache is the fastest.
PIXELS_AT_ONCE, PIXELS_AT_ONCE_ON_A_CARD = 2**18, 2**24

log = logging.getLogger(__name__)


def render(
    images: Sequence[Located], how: Preprocessing, size: int, device: str = "cpu", channels: int = 3
) -> tuple[list[int], torch.Tensor]:
    """The places of those that can be decoded, and those as (channels, size, size), from 0 to 1."""
    framed = torch.empty((len(images), channels, size, size), device=device, memory_format=torch.channels_last)
    places: list[int] = []
    for run in _runs(images, how, PIXELS_AT_ONCE if device == "cpu" else PIXELS_AT_ONCE_ON_A_CARD):
        stack = _stretched(np.stack(list(run.values())), how, device)
        # As channels of one image, so that each sample's place is worked out once.
        planes = _framed(stack.flatten(0, 1), size, how.zoom)
        planes = planes.view(len(run), -1, size, size)
        framed[len(places) : len(places) + len(run)] = planes.mean(1, True) if planes.shape[1] > channels else planes
        places += run
    return places, framed[: len(places)]


def _runs(images: Sequence[Located], how: Preprocessing, most_pixels: int) -> Iterator[dict[int, np.ndarray]]:
    """Neighbours of one shape, decoded, by their place."""
    run: dict[int, np.ndarray] = {}
    for place, image in enumerate(images):
        if not isinstance(image, ImageRef):
            continue
        try:
            pixels = image.pixels(how.background, how.repair)
        except BadImage as error:
            log.warning("%s is left out: %s", image.path, error)
            continue
        if run and (next(iter(run.values())).shape != pixels.shape or (len(run) + 1) * pixels.size > most_pixels):
            yield run
            run = {}
        run[place] = pixels
    if run:
        yield run


def above_noise(pixels: np.ndarray, sigmas: float = NOISE_SIGMAS) -> np.ndarray:
    return _stretched(pixels[None].copy(), Preprocessing(clip_noise=True), "cpu", sigmas)[0].numpy()


def _stretched(images: np.ndarray, how: Preprocessing, device: str, sigmas: float = NOISE_SIGMAS) -> torch.Tensor:
    """In place. `clip_noise` keeps what stands out of the measured noise, scaled to its peak."""
    stack = torch.from_numpy(images).to(device)
    if how.clip_noise:
        noise = np.array([list(map(level_and_sigma, planes)) for planes in images])
        floors = torch.tensor(noise @ [1, sigmas], dtype=torch.float32, device=device)
        stack.sub_(floors[..., None, None]).nan_to_num_(0).clamp_(min=0)
        stack.div_(stack.amax((1, 2, 3), keepdim=True).clamp_(min=1e-30))
    else:
        stack.nan_to_num_(0)
    if device != "cpu" or how.power in (0.5, 1, 2):
        return stack.pow_(how.power)
    np.power(images, how.power, out=images, where=images > 0)  # several times as fast as torch's
    return stack


def resize(planes: torch.Tensor, size: int) -> torch.Tensor:
    """Bilinear and without aliasing: `interpolate`, but by weighted sums of whole rows, which is far faster."""
    for _ in range(2):
        count, length, width = planes.shape
        rows, weights = _row_weights(count, length, size, planes.device)
        sums = functional.embedding_bag(rows, planes.reshape(-1, width), mode="sum", per_sample_weights=weights)
        planes = sums.view(count, size, width).transpose(1, 2)
    return planes.contiguous()


@lru_cache(256)
def _row_weights(count: int, length: int, size: int, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """For each new row of `count` planes, the old rows under its triangle, and their shares."""
    reach, centres = max(length / size, 1), (torch.arange(size).double()[:, None] + 0.5) * length / size
    rows = (centres - reach + 0.5).floor().long() + torch.arange(math.ceil(2 * reach))
    weights = (1 - (rows + 0.5 - centres).abs() / reach).clamp(min=0) * (rows >= 0) * (rows < length)
    rows = (rows.clamp(0, length - 1) + length * torch.arange(count).view(-1, 1, 1)).flatten(0, 1)
    return rows.to(device), (weights / weights.sum(1, keepdim=True)).float().repeat(count, 1).to(device)


def radii(size: int) -> torch.Tensor:
    """Each pixel's distance from the centre, in half-widths."""
    return _grid(size).norm(dim=-1)[0]


@cache
def _grid(size: int) -> torch.Tensor:
    axis = (torch.arange(size) + 0.5) / size * 2 - 1
    return torch.stack(torch.meshgrid(axis, axis, indexing="xy"), dim=-1)[None]


def _framed(planes: torch.Tensor, size: int, zoom: float) -> torch.Tensor:
    coarse = resize(planes, size)
    if zoom >= 1:
        return coarse
    if min(planes.shape[-2:]) > size / zoom:
        planes = resize(planes, round(size / zoom))
    grid, coarseness = _magnifying(size, zoom, planes.device)
    # The squeezed outskirts come from the coarse copy, or small sources there would fall between samples.
    sharp, smooth = (functional.grid_sample(each[None], grid, align_corners=False)[0] for each in (planes, coarse))
    return torch.lerp(sharp, smooth, coarseness)


@cache
def _magnifying(size: int, zoom: float, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    outskirts = radii(size) ** 4
    grid = _grid(size) * (zoom + (1 - zoom) * outskirts)[..., None]
    return grid.to(device), (2 * outskirts).clamp(max=1).to(device)


def turned(images: torch.Tensor, turn: int) -> torch.Tensor:
    """One of the eight rotations and mirror images of a square; the first four mix both."""
    images = images.rot90(turn % 4, (-2, -1))
    return images.flip(-1) if (turn + turn // 4) % 2 else images


SKY_SIZE = 96
# A small network gets the second size if the magnified centre is wider than this many of the image's own pixels.
SMALL_SKY_SIZES, WIDE_CENTRE = (48, 64), 96
# Shares of votes can teach finer detail than a tag can, which pays for twice the pixels.
PICTURE_SIZE, PICTURE_SIZE_FOR_SHARES = 112, 160
SAMPLE = 200
TYPICAL_BRIGHTNESS = 0.2
# The magnified centre spans this many times the radius of the median source.
SOURCE_RADII = 2.5
# At a lower cut, the specks that noise leaves all over a wide field would pass for a large source.
SOURCE_SIGMAS = 5
# A source that fills its frame leaves no sky to measure the noise in, and cutting at that erases it.
MOST_ERASED = 0.05
# Fewer images do not teach a network what noise looks like, so it is cut away.
FEWEST_WITH_NOISE = 1000


@dataclass(frozen=True)
class Typical:
    """Of a sample of images."""

    blank_share: float = 0
    brightness: float = TYPICAL_BRIGHTNESS  # of the other pixels
    radius: float = 1  # of the source, in half-widths
    width: float = SKY_SIZE  # in pixels
    in_a_field: bool = False  # whether there is empty sky about the source


def fit_preprocessing(
    images: Images, kinds: Mapping[str, str], shares: bool = False, small: bool = False
) -> dict[str, Preprocessing]:
    """Images of the sky share one magnification, so that they still line up."""
    if "picture" in kinds.values():
        return {
            name: Preprocessing(
                size=PICTURE_SIZE_FOR_SHARES if shares else PICTURE_SIZE, background="white", repair=False
            )
            for name in kinds
        }
    measured = {name: typical_of(images[name]) for name in kinds}
    leader = next((name for name, kind in kinds.items() if kind == "radio"), next(iter(kinds)))
    zoom = round(min(max(SOURCE_RADII * measured[leader].radius, 0.15), 1), 2)
    size, fitted = SMALL_SKY_SIZES[zoom * measured[leader].width > WIDE_CENTRE] if small else SKY_SIZE, {}
    for name, typical in measured.items():
        power = math.log(TYPICAL_BRIGHTNESS) / math.log(min(max(typical.brightness, 1e-6), 0.999))
        # A network that has only seen clipped maps must be given new ones clipped too.
        clipped = kinds[name] == "radio" and typical.blank_share > 0.5
        if not clipped and kinds[name] == "radio" and typical.in_a_field and len(images[name]) < FEWEST_WITH_NOISE:
            clipped, power = True, 0.5
        fitted[name] = Preprocessing(size=size, power=round(min(max(power, 0.3), 1), 2), clip_noise=clipped, zoom=zoom)
    return fitted


def typical_of(images: Sequence[Located]) -> Typical:
    rows, erased = [], []
    refs = [each for each in images if isinstance(each, ImageRef)]
    for ref in refs[:: max(1, len(refs) // SAMPLE)]:
        try:
            pixels = ref.pixels()
        except BadImage:
            continue
        brightest = pixels.max(axis=0)
        brightest = brightest[~np.isnan(brightest)]  # padding says nothing of whether the map is clipped
        if (lit := brightest[brightest > 0]).size:
            signal, source = above_noise(pixels), above_noise(pixels, SOURCE_SIGMAS)
            rows.append((np.mean(brightest == 0), np.median(lit), _radius(signal), _radius(source), pixels.shape[2]))
            erased.append(not signal.any())
    if not rows:
        return Typical()
    blank_share, brightness, of_signal, of_source, width = np.median(rows, axis=0).tolist()
    in_a_field = bool(np.mean(erased) <= MOST_ERASED)
    return Typical(blank_share, brightness, of_source if in_a_field else of_signal, width, in_a_field)


def _radius(signal: np.ndarray, size: int = 128) -> float:
    """Of the circle about the centre that holds nine tenths of the signal, in half-widths."""
    flux = functional.adaptive_avg_pool2d(torch.from_numpy(signal), size).sum(dim=0).flatten()
    distances, order = radii(size).flatten().sort()
    enclosed = flux[order].cumsum(dim=0)
    return float(distances[(enclosed < 0.9 * enclosed[-1]).sum()]) if enclosed[-1] > 0 else 1.0


def are_grey(images: Sequence[Located]) -> bool:
    """By a sample."""
    refs = [each for each in images if isinstance(each, ImageRef)]
    sample = render(refs[:: max(1, 4 * len(refs) // SAMPLE)], Preprocessing(), 16)[1]
    return bool((sample == sample[:, :1]).all())
