"""`talktag cutouts`: a file for each source, for a look or for upload to Zooniverse."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import click
import pandas as pd

from talktag.catalogue.table import CatalogueRows, read_catalogue
from talktag.cli.options import Command, plane_option, read_configuration
from talktag.errors import InputError
from talktag.files.ids import among, keys_of, tidy_ids
from talktag.files.outputs import Writer
from talktag.files.tables import read_table
from talktag.images.cutout_files import STRETCHES, FileNames, Look, as_fits, as_png
from talktag.images.folders import MANIFEST
from talktag.images.mosaics import Cutout, Mosaics
from talktag.images.refs import Problem
from talktag.images.sizes import Plane
from talktag.images.usable import BadImage
from talktag.machine.disk import atomic
from talktag.machine.progress import progress
from talktag.workflow.config import Dataset, parse_config

PROBLEMS = "cutouts_problems.csv"


@click.command(cls=Command)
@click.option("--configfile", "configfiles", multiple=True, required=True, metavar="FILE")
@click.option("-o", "--output", type=Path, required=True, metavar="FOLDER")
@click.option("--ids", type=Path, metavar="FILE", help="Only these sources: an id to a line, or a table with the ids.")
@click.option("--dataset", metavar="NAME", help="By default, all that have mosaics.")
@click.option("--format", "suffix", type=click.Choice(["fits", "png"], case_sensitive=False), default="fits")
@plane_option
@click.option("--stretch", type=click.Choice(STRETCHES, case_sensitive=False), default="auto", help="Of a PNG.")
@click.option("--beam", is_flag=True, help="Draw the beam below a PNG.")
@click.option("--scale-bar", is_flag=True, help="Draw a scale bar below a PNG.")
def command(
    configfiles: Sequence[str],
    output: Path,
    ids: Path | None,
    dataset: str | None,
    suffix: str,
    plane: Plane,
    stretch: str,
    beam: bool,
    scale_bar: bool,
) -> None:
    """Write FOLDER/<id>_<image>.fits for each source of a catalogue, with north up and east left."""
    if (look := Look(stretch, beam, scale_bar)) != Look() and suffix != "png":
        raise InputError("--stretch, --beam and --scale-bar are for pictures. Add --format png.")
    datasets = parse_config(read_configuration(configfiles)).datasets
    datasets = {name: each for name, each in datasets.items() if _mosaics(each)}
    if not datasets:
        raise InputError(f"{configfiles[-1]}: no data set has an image with `mosaics`. Add one, with its `size`.")
    if dataset is not None:
        if dataset not in datasets:
            raise InputError(f"--dataset: choose one that has mosaics: {', '.join(datasets)}.")
        datasets = {dataset: datasets[dataset]}
    catalogues = {name: _catalogue(each, output) for name, each in datasets.items()}
    folder = _Folder(output, suffix, FileNames(suffix), look, plane)
    if ids:
        wanted = _read_ids(ids, [each.catalogue.id for each in datasets.values() if each.catalogue])
        catalogues = {name: _only(rows, keys_of(wanted)) for name, rows in catalogues.items()}
        found = pd.concat(rows.subjects["key"] for rows in catalogues.values())
        folder.problems += [
            ("", each, "", "", "not in the catalogue") for each in wanted[~among(keys_of(wanted), found)]
        ]
    manifest = pd.concat(folder.write(name, datasets[name], rows) for name, rows in catalogues.items())

    writer = Writer(any(each.simulated for each in datasets.values()))
    writer.table(manifest, output / MANIFEST)
    problems = pd.DataFrame(folder.problems, columns=["dataset", "subject_id", "image", "path", "problem"], dtype="str")
    writer.table(problems, output / PROBLEMS)
    counts = Counter(problems["problem"])
    reasons = ", ".join(f"{reason} ({count:,})" for reason, count in counts.most_common(3))
    reasons += " and more" * (len(counts) > 3)
    if not folder.written:
        raise InputError(f"no cutout could be made: {reasons or 'no source was chosen'}. See {output / PROBLEMS}.")
    print(f"Wrote {folder.written:,} cutouts to {output}. {MANIFEST} lists them.")
    if folder.without_beam:
        print(f"{folder.without_beam:,} show no beam, since their tiles give none (BMAJ).")
    if reasons:
        print(f"{len(problems):,} could not be made: {reasons}. {PROBLEMS} lists them.")


def _mosaics(dataset: Dataset) -> list[Mosaics]:
    return [each for each in dataset.images if isinstance(each, Mosaics)]


def _catalogue(dataset: Dataset, output: Path) -> CatalogueRows:
    assert dataset.catalogue
    root = Path(dataset.root).expanduser()
    if output.resolve() in {Path(tile).parent.resolve() for each in _mosaics(dataset) for tile in each.watched(root)}:
        raise InputError(f"{output}: holds the tiles, and cutouts would be taken for more. Give another folder.")
    return read_catalogue(dataset.catalogue.under(root), [name for each in _mosaics(dataset) for name in each.columns])


def _read_ids(path: Path, id_columns: Sequence[str]) -> pd.Series:
    names = (*id_columns, "subject_id", "source_id", "id")
    ids = tidy_ids(read_table(path, {"subject_id": names}, header_optional=True)["subject_id"], path)
    ids = ids.str.replace(r"^'([=+@-])", r"\1", regex=True)  # as our own tables guard them from spreadsheets
    return ids[(ids != "") & ~keys_of(ids).duplicated()]


def _only(rows: CatalogueRows, keys: pd.Series) -> CatalogueRows:
    kept = among(rows.subjects["key"], keys)
    return replace(rows, subjects=rows.subjects[kept], cells=rows.cells[kept])


@dataclass
class _Folder:
    path: Path
    suffix: str
    names: FileNames
    look: Look
    plane: Plane
    written: int = 0
    without_beam: int = 0
    problems: list[tuple[str, str, str, str, str]] = field(default_factory=list)

    def write(self, name: str, dataset: Dataset, rows: CatalogueRows) -> pd.DataFrame:
        """The manifest's rows. Zooniverse gives `subject_id` a meaning of its own, so they have `source_id`."""
        ids = rows.subjects["subject_id"].tolist()
        manifest = rows.subjects[["subject_id", "ra", "dec"]].rename(columns={"subject_id": "source_id"})
        for source in _mosaics(dataset):
            chosen = source.model_copy(update={"plane": self.plane or source.plane})
            located = chosen.locate(rows, Path(dataset.root).expanduser(), Path())
            tiles = [(each.path, each.extension or 0) if isinstance(each, Cutout) else ("", 0) for each in located]
            files = [self.names.new(each, source.name) for each in ids]
            with progress(f"cutting out {name}, {source.name}", len(ids)) as advance:
                for row in sorted(range(len(ids)), key=tiles.__getitem__):
                    cutout, file = located[row], self.path / files[row]
                    if isinstance(cutout, Cutout):
                        reason = self._save(cutout, source, ids[row], dataset.simulated, file)
                    else:
                        assert isinstance(cutout, Problem)
                        reason = cutout.reason
                    if reason:
                        self.problems.append((name, ids[row], source.name, cutout.path, reason))
                        file.unlink(missing_ok=True)  # one from an earlier run would pass for this run's
                        files[row] = ""
                    advance(1)
            manifest[f"{source.name}_file"] = files
        made = (manifest.iloc[:, 3:] != "").any(axis="columns")
        return manifest[made].assign(dataset=name)

    def _save(self, cutout: Cutout, source: Mosaics, subject_id: str, simulated: bool, file: Path) -> str:
        """What was wrong, if anything."""
        try:
            if self.suffix == "png":
                content = as_png(cutout, source.kind, self.look)
                self.without_beam += self.look.beam and not cutout.tile.beam
            else:
                content = as_fits(cutout, source.kind, subject_id, simulated)
        except BadImage as error:
            return str(error)
        with atomic(file) as stream:
            stream.write(content)
        self.written += 1
        return ""
