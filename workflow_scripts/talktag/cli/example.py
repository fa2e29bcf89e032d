"""`talktag example`: files to try the tutorials on."""

from pathlib import Path

import click

from talktag.demo.example import write_example
from talktag.errors import InputError


@click.command()
@click.argument("folder", type=Path, default="example")
def command(folder: Path) -> None:
    """Write a simulated radio survey and its Zooniverse exports to a new FOLDER, by default `example`."""
    if folder.exists():
        raise InputError(f"{folder} is already there. Move it, or name another folder.")
    write_example(folder)
    print(f"Wrote simulated files to {folder}: {', '.join(sorted(path.name for path in folder.iterdir()))}.")
