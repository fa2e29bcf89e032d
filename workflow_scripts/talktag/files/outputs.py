"""Writing results: whole or not at all, marked when simulated, and with users' text kept as text."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from talktag.files.blocks import BLOCK_BYTES, Types, as_arrow, joined
from talktag.machine.disk import atomic

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SIMULATED = "Simulated data: not a scientific result"


def spreadsheet_safe(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""

    def guarded(texts: Any) -> Any:
        return texts.where(~texts.str.lstrip().str.startswith(("=", "+", "-", "@"), na=False), "'" + texts)

    table = table.set_axis(guarded(table.columns.astype("str")), axis="columns")
    texts = table.select_dtypes(["str", "object", "category"], exclude="number").columns
    return table.assign(**{name: guarded(table[name].astype("str")) for name in texts})


def without_home(text: str) -> str:
    """For files that get shared: a home folder's path holds its owner's login."""
    return re.sub(rf"(?<![\w./-]){re.escape(str(Path.home()))}/", "~/", text)


@dataclass(frozen=True)
class Writer:
    simulated: bool = False

    def marked(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(simulated=True) if self.simulated else table

    def table(self, table: pd.DataFrame, *paths: Path | str) -> None:
        """CSV is for people and is never read back; stages hand each other Parquet."""
        for path in paths:
            with atomic(path) as stream:
                if Path(path).suffix == ".csv":
                    spreadsheet_safe(self.marked(table)).to_csv(stream, index=False)
                else:
                    self.marked(table).to_parquet(stream, index=False, row_group_size=2**16)

    def blocks(
        self,
        blocks: Iterable[pd.DataFrame],
        path: Path | str,
        types: Types | None = None,
        header: Mapping[str, str] | None = None,
    ) -> None:
        """One file from many tables. Only Parquet has a place for `types` and a `header`."""
        with atomic(path) as stream:
            if Path(path).suffix == ".csv":
                for block in map(self.marked, blocks):
                    spreadsheet_safe(block).to_csv(stream, index=False, header=not stream.tell())
                return
            writer = None
            for table in joined(as_arrow(map(self.marked, blocks), types), BLOCK_BYTES):
                writer = writer or pq.ParquetWriter(stream, table.schema.with_metadata(header or {}))
                writer.write_table(table, 2**16)
            (writer or pq.ParquetWriter(stream, pa.schema([("subject_id", pa.string())]))).close()

    def text(self, text: str, path: Path | str) -> None:
        with atomic(path) as stream:
            stream.write(text.encode())

    def json(self, value: object, path: Path | str) -> None:
        self.text(json.dumps(value, indent=1) + "\n", path)

    def figure(self, figure: "Figure", paths: Iterable[str]) -> None:
        if self.simulated:
            figure.suptitle(SIMULATED, color="firebrick", fontsize="medium")
        for path in paths:
            with atomic(path) as stream:
                figure.savefig(stream, format=Path(path).suffix[1:], dpi=130)


def read_json(path: Path | str) -> Any:
    return json.loads(Path(path).read_bytes())
