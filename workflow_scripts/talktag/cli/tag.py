"""`talktag tag`: a trained model and a survey in, one table out."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import get_args

import click
import pyarrow as pa
import yaml
from pydantic import TypeAdapter, ValidationError

from talktag.cli.options import Command, plane_option
from talktag.errors import InputError, sample
from talktag.images.folders import Folders
from talktag.images.mosaics import Mosaics
from talktag.images.sizes import Plane
from talktag.machine.progress import as_bars
from talktag.model.description import Description, read_description
from talktag.settings.fields import Device, Precision
from talktag.settings.sections import Catalogue
from talktag.tagging.summary import other_sizes
from talktag.tagging.survey import SUFFIXES, LooseFiles, OneTable, Survey

# Shared code words its advice for a configuration.
AS_OPTIONS = {
    r"catalogue\.(id|ra|dec)\b": r"--\1",
    r",? or set catalogue\.coordinates to false": "",
    r" and the data set's `root`": "",
    r"its name in the configuration": "its name as an option",
    r"under `encoding`": "under --encoding",
    r"`(mosaics|plane)`": r"--\1",
    r"under --": "with --",
}


def _image_name(described: Description, given: str | None) -> str:
    if not (images := described.images):
        raise InputError("--model: it reads only comments. Name a model that takes images.")
    if (name := given or (len(images) == 1 and next(iter(images)))) not in images:
        raise InputError(f"--image: say which of the model's images these are: {sample(images)}.")
    return str(name)


def _names(given: Sequence[str]) -> list[str]:
    return [name.strip() for each in given for name in each.split(",") if name.strip()]


def _check_output(output: Path, catalogue: Path | None, named: Sequence[str]) -> None:
    if output.suffix.lower() not in SUFFIXES or output.is_dir():
        raise InputError(f"--output: {output} must be a file that ends in {', '.join(SUFFIXES)}.")
    if not output.exists():
        return
    is_fits = output.suffix.lower() == ".fits"
    # On a second run, the shell's *.fits includes the table of the first.
    inputs = [catalogue, *([] if is_fits else map(Path, named))]
    if any(path and path.exists() and path.samefile(output) for path in inputs):
        raise InputError(f"--output: {output} is one of the inputs. Give another name.")


def _mosaics(described: Description, image: str, tiles: list[str], size: str | None, plane: Plane) -> Mosaics:
    field = described.fields.get(image)
    if not (size or field):
        raise InputError("--size: this model does not know its field of view. Give one, such as --size '3 arcmin'.")
    if not tiles:
        raise InputError("--mosaics: no FITS file matches.")
    try:
        given = yaml.safe_load(size) if size and size.lstrip().startswith("{") else size or f"{field} deg"
    except yaml.YAMLError as error:
        raise InputError("--size: write an angle, or a mapping such as '{column: Maj, unit: arcsec}'.") from error
    mosaics = Mosaics(name=image, kind=described.images[image], mosaics=tiles, size=given, plane=plane)
    for line in other_sizes(described, [mosaics]):
        print(line)
    return mosaics


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print("Stopped. The same command carries on from here.", file=sys.stderr)
        sys.exit(130)
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(map(str, first["loc"])) or "device"
        raise InputError(f"--{place}: {first['msg'].removeprefix('Value error, ').rstrip('.')}.") from error
    except InputError as error:
        message = str(error)
        for pattern, replacement in AS_OPTIONS.items():
            message = re.sub(pattern, replacement, message)
        raise InputError(message) from error


@click.command(cls=Command)
@click.argument("cutouts", nargs=-1, metavar="[CUTOUT_OR_FOLDER]...")
@click.option("--model", type=Path, required=True, metavar="FOLDER", help="Such as results/<dataset>/model.")
@click.option("--output", "-o", type=Path, required=True, metavar="FILE", help=f"Ending in {', '.join(SUFFIXES)}.")
@click.option("--catalogue", type=Path, metavar="FILE", help="A table of sources, to cut out of the mosaics.")
@click.option("--id", metavar="COLUMN", help="Of the catalogue.")
@click.option("--ra", metavar="COLUMN", help="With --dec, if the position is not found by itself.")
@click.option("--dec", metavar="COLUMN")
@click.option("--keep", multiple=True, metavar="COLUMNS...", help="Of the catalogue, to carry into the table.")
@click.option("--encoding", default="utf-8", help="Of the catalogue.")
@click.option("--mosaics", multiple=True, metavar="TILES...", help="FITS files, folders or patterns.")
@click.option("--size", metavar="ANGLE", help="Of a cutout, such as '3 arcmin'. By default, as in training.")
@plane_option
@click.option("--image", metavar="NAME", help="Which of the model's images these are, if it takes several.")
@click.option("--device", default="auto", help="cpu, cuda, cuda:N or mps.")
@click.option("--precision", default="auto", type=click.Choice(get_args(Precision)))
@click.option("--cores", type=click.IntRange(1), metavar="N", help="By default, all.")
def command(
    cutouts: Sequence[str],
    model: Path,
    output: Path,
    catalogue: Path | None,
    mosaics: Sequence[str],
    size: str | None,
    plane: Plane,
    image: str | None,
    device: str,
    precision: str,
    cores: int | None,
    encoding: str,
    keep: Sequence[str],
    **columns: str | None,
) -> None:
    """Tag cutouts, or a catalogue on mosaics, with a trained model. Run it again to carry on after a stop."""
    if cutouts and (catalogue or mosaics or size or keep or any(columns.values())):
        raise InputError("Give either cutouts, or --catalogue with its options. See `talktag tag --help`.")
    if not (cutouts or (catalogue and columns["id"] and mosaics)):
        raise InputError("Give cutouts or folders, or --catalogue with --id and --mosaics. See `talktag tag --help`.")
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    pa.set_cpu_count(cores or pa.cpu_count())
    with _explained():
        TypeAdapter(Device).validate_python(device)
        image = _image_name(described := read_description(model), image)
        _check_output(output, catalogue, [*cutouts, *mosaics])
        survey: LooseFiles | Survey = LooseFiles(image, Folders(cutouts, but=[output]), plane)
        if catalogue:
            survey = Survey(
                Catalogue.model_validate({"path": catalogue, "encoding": encoding, "keep": _names(keep), **columns}),
                _mosaics(described, image, list(Folders(mosaics, but=[output, catalogue])), size, plane),
            )
        (table := OneTable(model, image, output, device, precision, cores)).require_ours()
        with as_bars() if sys.stderr.isatty() else nullcontext():
            print(*table.make(survey), sep="\n")
