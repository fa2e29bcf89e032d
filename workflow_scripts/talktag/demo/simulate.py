"""A simulated Radio Galaxy Zoo: its sources, their pictures, and what volunteers say of them."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import contourpy
import numpy as np
import pandas as pd
from matplotlib import colormaps
from PIL import Image, ImageDraw
from PIL.PngImagePlugin import PngInfo
from scipy.ndimage import gaussian_filter

from talktag.demo import settings
from talktag.files.outputs import SIMULATED, Writer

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


SPELLINGS = {
    "artefact": ["artefact"] * 4 + ["artifact", "artefacts"],
    "asymmetric": ["asymmetric"] * 5 + ["asymetric", "one-sided", "onesided", "corejet", "headtail", "hybrid"],
    "bent": ["bent", "bent", "wat", "WAT", "nat"],
    "compact": ["compact"] * 7 + ["Compact", "comapct"],
    "double": ["double"] * 4 + ["doublelobe", "doublelobe", "double-lobe", "Double_Lobe", "doubles"],
    "hourglass": ["hourglass"] * 6 + ["hour-glass", "hourglas"],
    "noir_ifrs": ["noir", "NoIR", "no-ir", "ifrs", "IFRS"],
    "overedge": ["overedge"] * 6 + ["over-edge", "overegde"],
    "restarted": ["restarted"] * 6 + ["re-started", "restrated"],
    "triple": ["triple"] * 7 + ["tripple", "triples"],
    "xshaped": ["xshaped", "xshaped", "x-shaped", "X_shaped"],
}
REMARKS = {
    "artefact": ["stripes all over the field", "those spokes cannot be real", "sidelobes from a bright source?"],
    "asymmetric": ["jet on one side only", "a core with a tail", "no counter jet that I can see"],
    "bent": ["the jets are swept back", "curved tails, perhaps in a cluster", "shaped like a horseshoe"],
    "compact": ["just one round blob", "unresolved and right on the galaxy", "a single point, no lobes"],
    "double": ["two lobes either side of the host", "2 components and no core", "a neat pair of lobes"],
    "hourglass": ["two blobs that touch", "pinched in the middle", "overlapping lobes, like a peanut"],
    "noir_ifrs": ["no host in the infrared", "nothing under the contours", "cannot find the galaxy"],
    "overedge": ["it runs out of the frame", "too large for this field", "the lobes go on past the border"],
    "restarted": ["inner and outer pairs of lobes", "4 components in a line", "a second outburst, maybe"],
    "triple": ["three in a row", "a core and two lobes", "3 components with the host in the middle"],
    "xshaped": ["faint wings across the jets", "looks like a cross", "two axes at right angles"],
}
CHATTER = [
    "Is this interesting?",
    "Not sure what to mark here.",
    "Nice one! #interesting",
    "The optical image shows an elliptical galaxy at this position.",
    "Is there a redshift for the galaxy in SDSS?",
    "A bright star in the infrared makes this hard.",
    "Thanks @simulated_volunteer_1, I agree.",
    "Hard to tell at this resolution.",
    "NVSS shows more diffuse emission than FIRST.",
]


def comments_on(traits: list[str], random: np.random.Generator) -> list[str]:
    """One to three comments. Tags are sometimes forgotten, and now and then wrong."""
    words = [str(random.choice(REMARKS[trait])) for trait in traits if random.random() < 0.6]
    tagged = [trait for trait in traits if random.random() < 0.88]
    if tagged and random.random() < 0.05:
        tagged.append(str(random.choice(list(SPELLINGS))))
    words += [f"#{random.choice(SPELLINGS[trait])}" for trait in tagged]
    chatter = random.choice(CHATTER, random.integers(0 if words else 1, 3), replace=False).tolist()
    return [" ".join(words), *chatter] if words else chatter


SUBJECTS = 480
CHECKED = 0.5
MORPHOLOGIES = {"double": 16, "compact": 12, "triple": 10, "hourglass": 9, "bent": 9, "asymmetric": 8}
MORPHOLOGIES |= {"overedge": 7, "restarted": 6, "xshaped": 6, "artefact": 6, "ordinary": 14}
# As in DR1, complex sources are the ones that the catalogue most often lacks.
COMPLEX = ("bent", "overedge", "restarted", "xshaped")
START = datetime(2014, 1, 1, tzinfo=UTC)


def simulate(root: Path, subjects: int = SUBJECTS) -> None:
    random = np.random.default_rng(2023)
    (root / "images").mkdir(parents=True, exist_ok=True)
    note = PngInfo()
    note.add_text("Comment", SIMULATED)
    pool = np.repeat(list(MORPHOLOGIES), list(MORPHOLOGIES.values()))
    morphologies = np.concatenate([random.permutation(pool) for _ in range(1 + subjects // len(pool))])
    catalogue: list[tuple[Any, ...]] = []
    sampled: dict[str, bool] = {}
    discussions = [_discussion(-1, None, ["Welcome to this simulated forum! #help"], random)]
    for number, morphology in enumerate(morphologies[:subjects].tolist()):
        subject_id = f"ARG{np.base_repr(46_656 + 97 * number, 36).lower():0>7}"
        has_host = morphology == "ordinary" or random.random() > 0.14
        traits = [] if morphology == "ordinary" else [morphology] + ([] if has_host else ["noir_ifrs"])
        discussed = random.random() < (0.92 if traits else 0.25)
        if discussed:
            discussions.append(_discussion(number, subject_id, comments_on(traits, random), random))
        if discussed and random.random() < (0.18 if morphology in COMPLEX else 0.06):
            continue
        for name, picture in zip(("radio", "heatmap_contours"), draw(morphology, has_host, random), strict=True):
            picture.save(root / "images" / f"{subject_id}_{name}.png", pnginfo=note, compress_level=3)
        sampled[subject_id] = morphology == settings.SAMPLED
        ra, dec = round(random.uniform(120, 240), 5), round(random.uniform(0, 60), 5)
        for _ in range(1 + (random.random() < 0.1)):  # DR1 has a row per source, so ids repeat
            catalogue.append((len(catalogue), f"SIM_{len(catalogue)}", subject_id, ra, dec))

    write = Writer(simulated=True)
    write.table(
        pd.DataFrame(catalogue, columns=["CatID", "RGZID", "ZooniverseID", "RA", "Dec"]), root / settings.CATALOGUE
    )
    write.table(pd.DataFrame({"raw": ["artifact"], "cleaned": ["artefact"]}), root / settings.CORRECTIONS)
    write.table(_checked_draw(sampled, random), root / settings.VERDICTS)
    write.text("".join(json.dumps(each) + "\n" for each in discussions), root / settings.COMMENTS)


def _checked_draw(truth: dict[str, bool], random: np.random.Generator) -> pd.DataFrame:
    """A simulated reviewer, who is always right, looks at a random part of the catalogue."""
    rows = [
        (subject_id, "yes" if has_it else "no") for subject_id, has_it in truth.items() if random.random() < CHECKED
    ]
    return pd.DataFrame(rows, columns=["subject_id", "verdict"]).assign(
        tag=settings.SAMPLED, reviewer="simulated", chance=CHECKED
    )


def _discussion(number: int, subject_id: str | None, bodies: list[str], random: np.random.Generator) -> dict[str, Any]:
    def comment(index: int, body: str) -> dict[str, Any]:
        return {
            "_id": {"$oid": f"{10 * (number + 1) + index:024x}"},
            "body": body,
            "created_at": {"$date": (START + timedelta(days=number, hours=index)).isoformat()},
            "user_name": f"simulated_volunteer_{random.integers(1, 25)}",
        }

    return {
        "_id": {"$oid": f"{number + 1:024x}"},
        "simulated": True,
        "board": {} if subject_id else {"_id": "BRG0000001", "category": "help"},
        "focus": {"_id": subject_id, "base_type": "Subject", "type": "RadioSubject"} if subject_id else {},
        "comments": [comment(index, body) for index, body in enumerate(bodies)],
    }
