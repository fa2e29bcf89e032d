"""What was found, as a file to download."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from talktag.files.outputs import Writer
from talktag.samples.summary import write_sample

MEDIA_TYPES = {"csv": "text/csv", "fits": "application/fits", "txt": "text/plain"}


def exported(found: pd.DataFrame, tag: str, suffix: str, write: Writer) -> bytes:
    """`txt` is a subject list, for `panoptes subject-set add-subjects`."""
    if suffix == "txt":
        return "".join(f"{each}\n" for each in found["subject_id"]).encode()
    found = found.drop(columns=["ra", "dec"]) if len(found) and found["ra"].isna().all() else found
    with TemporaryDirectory() as folder:
        path = Path(folder, f"found.{suffix}")
        if suffix == "fits":
            header = write.marked(pd.DataFrame({"tag": [tag]})).iloc[0]
            write_sample(write.marked(found.drop(columns="tag")), header, path)
        else:
            write.table(found, path)
        return path.read_bytes()
