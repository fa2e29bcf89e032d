"""Simulated radio galaxies, drawn in the style of Radio Galaxy Zoo."""

import contourpy
import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

SIZE = 256
BEAM = 4.0
# A component is its offset along and across the jet, in lobe distances, its width in beams and its peak.
Component = tuple[float, float, float, float]


def _components(morphology: str, random: np.random.Generator) -> list[Component]:
    steps = np.linspace(0.1, 1, 8)
    core: list[Component] = [(0, 0, 1, 1)]
    lobes: list[Component] = [
        (side, random.normal(0, 0.06), random.uniform(1.1, 1.7), random.uniform(0.6, 1)) for side in (-1, 1)
    ]
    bend = random.uniform(0.7, 1.4)
    shapes: dict[str, list[Component]] = {
        "compact": core,
        "artefact": core,
        "double": lobes,
        "triple": core + lobes,
        "hourglass": [(0.35 * side, 0, 2, random.uniform(0.7, 1)) for side in (-1, 1)],
        "asymmetric": core + [(1.3 * step, 0.1 * step**2, 1 + step, 0.16) for step in steps],
        "bent": [
            (side * step, bend * step**2, 1 + 0.7 * step, 0.4 - 0.25 * step) for side in (-1, 1) for step in steps
        ],
        "restarted": [(1.25 * x, y, 1.3 * width, 0.5 * peak) for x, y, width, peak in lobes]
        + [(side * 0.4, 0, 1, 0.9) for side in (-1, 1)],
        "xshaped": [(0.7 * side, 0, 1.5, 1) for side in (-1, 1)]
        + [(0, side * step, 1.4, 0.08) for side in (-1, 1) for step in steps],
        "overedge": core + [(side * 3.8 * step, 0, 1 + 2 * step, 0.3 * step**2) for side in (-1, 1) for step in steps],
    }
    return shapes.get(morphology, [(0, 0, 1, 0.15)])


def _blob(position: np.ndarray, width: float) -> np.ndarray:
    x, y = position
    axis = np.arange(SIZE) - SIZE / 2
    return np.outer(np.exp(-0.5 * ((axis - y) / width) ** 2), np.exp(-0.5 * ((axis - x) / width) ** 2))


def _noise(random: np.random.Generator, smoothing: float) -> np.ndarray:
    noise = gaussian_filter(random.normal(size=(SIZE, SIZE)), smoothing)
    return noise / noise.std()


def draw(morphology: str, has_host: bool, random: np.random.Generator) -> tuple[Image.Image, Image.Image]:
    """The radio picture, and the infrared one with radio contours. Any other `morphology` is a faint dot."""
    angle, length = random.uniform(0, 2 * np.pi), random.uniform(26, 42)
    along, across = np.array([np.cos(angle), np.sin(angle)]), np.array([-np.sin(angle), np.cos(angle)])
    centre = random.normal(0, 3, 2)
    radio = _noise(random, BEAM * 0.7)  # in units of the noise
    brightness = random.uniform(35, 90)
    for x, y, width, peak in _components(morphology, random):
        radio += brightness * peak * _blob(centre + length * (x * along + y * across), BEAM * width)
    if morphology == "artefact":
        offsets = np.indices((SIZE, SIZE)) - SIZE / 2
        for spoke in angle + np.arange(3) * np.pi / 3:
            distance = offsets[0] * np.cos(spoke) + offsets[1] * np.sin(spoke)
            radio += 5 * np.cos(distance / 4) * np.exp(-0.5 * (distance / 16) ** 2)

    infrared = 0.17 + 0.03 * _noise(random, 1)
    for star in random.uniform(-SIZE / 2, SIZE / 2, (60, 2)):
        if np.linalg.norm(star - centre) > 14:
            infrared += min(0.08 * (1 + random.pareto(1.1)), 2) * _blob(star, random.uniform(1.4, 2.2))
    if has_host:
        infrared += random.uniform(0.7, 2) * _blob(centre, random.uniform(2.2, 3.5))
    return _radio_picture(radio), _infrared_picture(infrared, radio)


def _radio_picture(radio: np.ndarray) -> Image.Image:
    level = np.clip((radio + 0.7) / 45, 0, 1) ** 0.8
    colours = np.dstack([np.interp(level, [0, 0.45, 1], ramp) for ramp in ([0, 40, 255], [0, 10, 255], [0, 255, 255])])
    return Image.fromarray(colours.astype(np.uint8))


def _infrared_picture(infrared: np.ndarray, radio: np.ndarray) -> Image.Image:
    picture = Image.fromarray(colormaps["gist_heat"](infrared.clip(0, 1), bytes=True)[..., :3])
    picture = picture.resize((2 * SIZE, 2 * SIZE))  # thin, smooth lines come from drawing large
    pen, contours = ImageDraw.Draw(picture), contourpy.contour_generator(z=radio)
    for level in 4 * np.sqrt(3) ** np.arange(7):
        for line in contours.lines(level):
            pen.line((2 * np.asarray(line) + 1).ravel().tolist(), fill="white")
    return picture.reduce(2)
