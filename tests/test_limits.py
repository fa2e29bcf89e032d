"""Oversized input is refused in a process that has little memory and time."""

import bz2
import gzip
import io
import lzma
import resource
import subprocess
import sys
import tarfile
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.io import fits
from PIL import Image

from projects import CHECKOUT

READ = """
import sys
from talktag.settings.sections import Forum
from talktag.errors import InputError
from talktag.forum.comments import read_forum
from talktag.images.refs import ImageFile
if sys.argv[1].endswith((".png", ".fits")):
    print(ImageFile(sys.argv[1]).checked().reason)
else:
    try:
        read_forum(Forum(comments=sys.argv[1:]))
    except InputError as error:
        print(error)
"""


def huge_tar():
    member = tarfile.TarInfo("comments.json")
    member.size = 2**34
    return gzip.compress(member.tobuf() + bytes(2**20))


def huge_png():
    buffer = io.BytesIO()
    Image.new("1", (9000, 9000)).save(buffer, "PNG")
    return buffer.getvalue()


def huge_fits():
    cards = {"SIMPLE": True, "BITPIX": -32, "NAXIS": 2, "NAXIS1": 100_000, "NAXIS2": 100_000}
    return fits.Header(cards).tostring().encode()


def parquet(body):
    buffer = io.BytesIO()
    table = pa.table({"subject_id": pa.repeat(True, len(body)), "body": body})
    pq.write_table(table, buffer, compression="zstd", store_schema=False, row_group_size=len(body))
    return buffer.getvalue()


def repeated(text, count):
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int8), [text])


def short_rows_zipped():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", SHORT_ROWS)
    return buffer.getvalue()


def votable(rows, size):
    fields = "".join(f'<FIELD name="{name}" datatype="char" arraysize="{size}"/>' for name in ("subject_id", "body"))
    table = f'<TABLE nrows="{rows}">{fields}<DATA><TABLEDATA><TR><TD>1</TD><TD>a</TD></TR></TABLEDATA></DATA></TABLE>'
    return f"<VOTABLE><RESOURCE>{table}</RESOURCE></VOTABLE>"


def empty_fits_rows():
    table = fits.BinTableHDU.from_columns([fits.Column(name, "0A") for name in ("subject_id", "body")])
    table.header["NAXIS2"] = 10**9
    return (fits.PrimaryHDU().header.tostring() + table.header.tostring()).encode()


def ecsv_with_one_long_cell():
    types = "".join(f"# - {{name: {name}, datatype: string}}\n" for name in ("subject_id", "body"))
    return f"# %ECSV 1.0\n# ---\n# datatype:\n{types}subject_id body\n1 {'a' * 50_000}\n" + "1 a\n" * 50_000


SHORT_ROWS = b"subject_id,body\n" + b"1,a\n" * 3_000_000
CASES = {
    "rows.csv.gz": (lambda: gzip.compress(SHORT_ROWS), "more rows than the limit"),
    "rows.zip": (short_rows_zipped, "more rows than the limit"),
    "blank.csv.xz": (lambda: lzma.compress(b"subject_id,body" + b"\n" * 10**7, preset=0), "more rows than the limit"),
    "arrays.json.gz": (lambda: gzip.compress(b"[]" * 5_000_000), "more rows than the limit"),
    "bomb.json.bz2": (lambda: bz2.compress(b" " * 2**22) * 800, "unpacks to more than"),
    "rows.parquet": (lambda: parquet(repeated("a", 5_000_000)), "more rows than the limit"),
    "text.parquet": (lambda: parquet(repeated("a" * 90_000, 100_000)), "unpacks to more than"),
    "list.parquet": (
        lambda: parquet(pa.ListArray.from_arrays([0, 10**5], repeated("a" * 90_000, 10**5))),
        "unpacks to",
    ),
    "rows.vot": (lambda: votable(10**9, 8), "more rows than the limit"),
    "text.vot": (lambda: votable(1, 10**9), "unpacks to more than"),
    "rows.fit": (empty_fits_rows, "more rows than the limit"),
    "text.ecsv": (ecsv_with_one_long_cell, "unpacks to more than"),
    "bomb.json.gz": (lambda: gzip.compress(b" " * 2**24) * 200, "unpacks to more than"),
    "bomb.tar.gz": (huge_tar, "unpacks to more than"),
    "nested.json": (lambda: b'[{"body":' + b"[" * 2_000_000, "nested too deeply"),
    "record.json": (lambda: b'[{"body":"' + b"a" * 40_000_000, "over the limit"),
    "line.csv": (lambda: b"a" * 40_000_000, "over the limit"),
    "comment.csv": (lambda: b"subject_id,body\n1," + b"a" * 200_000, "comment is over the limit"),
    "wide.png": (huge_png, "over the limit of 64,000,000 pixels"),
    "wide.fits": (huge_fits, "over the limit of 64,000,000 pixels"),
}


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30, 3 * 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


@pytest.mark.parametrize("name", CASES)
def test_refusal_under_caps(write, name):
    make, message = CASES[name]
    command = [sys.executable, "-c", READ, write(name, make())]
    done = subprocess.run(command, cwd=CHECKOUT / "workflow_scripts", preexec_fn=capped, capture_output=True, text=True)
    assert message in done.stdout, done.stderr
