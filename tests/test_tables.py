"""Tables as users save them."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import tracemalloc
import zipfile

import openpyxl
import pandas as pd
import pytest

from talktag.errors import InputError
from talktag.files.tables import column_names, read_blocks, read_table
from talktag.labels.source import LabelTable
from talktag.labels.spelling import read_corrections

ROWS = [["007", 'two lobes, "bent"\nno host'], ["NA", "café 🌌; fine"]]
COLUMNS = {"subject_id": ("subject_id",), "body": ("body",)}


def csv(separator=",", header=("subject_id", "body")):
    return pd.DataFrame(ROWS, columns=header).to_csv(index=False, sep=separator)


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def zipped(name, text, compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        archive.writestr(name, text)
    return buffer.getvalue()


RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in ROWS]
SAVED = {
    "plain.csv": csv(),
    "bom.csv": "\ufeff" + csv(),
    "crlf.csv": csv().replace("body\n", "body\r\n").replace('host"\n', 'host"\r\n'),
    "semicolons.csv": csv(";"),
    "tabs.tsv": csv("\t"),
    "packed.csv.gz": gzip.compress(csv().encode(), mtime=0),
    "blank_rows.csv": "\n" + csv().replace("body\n", "body\n,\n\n") + "\n\n",
    "title.csv": "Comments, as of May\n\n" + csv(),
    "excel_hint.csv": "sep=;\n" + csv(";"),
    "headers.csv": csv(header=(" Subject ID", "BODY ")),
    "commented_header.csv": "#" + csv(),
    "array.json": "\ufeff" + json.dumps(RECORDS, indent=2),
    "lines.jsonl": "\r\n".join(map(json.dumps, RECORDS)),
    "from_a_mac.tar.gz": tarred({"._export.csv": "junk", "../../export.csv": csv()}),
    "packed.csv.bz2": bz2.compress(csv().encode()),
    "packed.csv.xz": lzma.compress(csv().encode()),
    "bzip2.zip": zipped("export.csv", csv(), zipfile.ZIP_BZIP2),
    "lzma.zip": zipped("export.csv", csv(), zipfile.ZIP_LZMA),
    "underlined.csv": csv().replace("body\n", "body\n---,----\n"),
    "closing_comment.csv": csv() + "# 2 rows\n",
    "export.zip": zipped("export.csv", csv()),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_ordinary_way_of_saving_reads_the_same(write, name):
    path = write(name, SAVED[name])
    assert read_table(path, COLUMNS).to_numpy().tolist() == ROWS
    assert list(path.parent.iterdir()) == [path]


def test_another_encoding_is_refused_by_name_or_read_when_stated(write):
    path = write("old.csv", "subject_id,body\n1,café\n".encode("cp1252"))
    with pytest.raises(InputError, match=r"old\.csv: is not utf-8 text"):
        read_table(path, COLUMNS)
    assert read_table(path, COLUMNS, encoding="cp1252")["body"].tolist() == ["café"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "zid,text\n1,x\n", "no column 'subject_id'. Its columns are 'zid', 'text'"),
        ("a.csv", "subject_id,body\n1,x, y\n", "line 2: has 3 fields"),
        ("a.csv", "subject_id,body\n1,x\nloose line\n", "line 3: has 1 fields"),
        ("a.csv", 'subject_id,body\n1,"cut off\n2,y\n', "line 2: a quote is left open"),
        ("a.csv", "subject_id,body,body\n1,x,y\n", "2 columns named 'body'"),
        ("a.csv", "", "is empty"),
        ("a.csv", csv().encode("utf-16-le"), "NUL|not utf-8"),
        ("a.xlsx", b"PK", "is a workbook"),
        ("a.json", json.dumps(RECORDS)[:-9], "truncated or damaged at record 2"),
        ("a.json", json.dumps(RECORDS)[:-1], "truncated"),
        ("a.json", "<html>Access denied</html>", "not a JSON object"),
        ("a.tar.gz", SAVED["from_a_mac.tar.gz"][:-40], "truncated"),
        ("a.csv.gz", SAVED["packed.csv.gz"][:-9], "truncated"),
        ("a.tar.gz", tarred({"a.csv": "", "b.csv": ""}), "holds 2 files"),
        ("a.csv.bz2", SAVED["packed.csv.bz2"][:20] + bytes(99), "damaged"),
        ("a.csv.xz", SAVED["packed.csv.xz"][:-20], "truncated"),
        ("a.csv", "subject_id,body\n1,x\n#bent galaxy\n", "line 3: has 1 fields"),
        ("a.txt", "subject_id body\n1 x\n2 two words\n", "cannot be read as a text table"),
        ("a.ods", b"PK", "is a workbook"),
        ("a.vot", '<VOTABLE><STREAM href="file:none.fits"/></VOTABLE>', "only links to its data"),
        ("a.bson", b"\x40\0\0\0\x02a", "truncated"),
        ("a.fits", b"not a table", "cannot be read as a .fits table"),
        ("a.parquet", b"not a table", "cannot be read as a .parquet table"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_a_broken_file_is_named_with_its_cause(write, name, content, message):
    with pytest.raises(InputError, match=rf"{name}.*({message})"):
        read_table(write(name, content), COLUMNS)


def labels_in(path):
    return LabelTable(path=path, id="id", column="tags").read().rows


def test_labels_and_corrections_as_typed(write):
    path = write("l.csv", 'My labels\nID;Tags\n1;"FR\xa0I ; #Bent;"\n2;\n')
    assert labels_in(path)["raw"].tolist() == ["fr i", "bent"]
    assert read_corrections(write("c.csv", "\ufeffRaw;Cleaned\r\n#Artifact ;Arte-fact\r\n")) == {"artifact": "artefact"}
    for rows, message in (("a,b\na,c", "already corrected"), ("a,b\nb,c", "do not chain"), ("a,", "needs both")):
        with pytest.raises(InputError, match=message):
            read_corrections(write("c.csv", f"raw,cleaned\n{rows}\n"))


@pytest.mark.parametrize("separator", [", ", "\n", " #"])
def test_labels_with_another_separator_are_not_taken_for_one_tag(write, separator):
    path = write("l.csv", f'id,tags\n1,bent\n2,"faint, bent;ring"\n3,"bent{separator}ring"\n')
    with pytest.raises(InputError, match="line 4: .* looks like several tags"):
        labels_in(path)


def test_a_metadata_key_may_hold_dots_or_be_hidden(write):
    metadata = {"file.name": "a.png", "#R.A.": 1.5, "file": {"size": 3}, "!z": 2}
    path = write("s.csv", pd.DataFrame({"metadata": [json.dumps(metadata)], "id": 1}).to_csv(index=False))
    names = ["metadata.file.name", "metadata.#R.A.", "metadata.r.a.", "metadata.file.size", "metadata.z"]
    assert read_table(path, {name: (name,) for name in names}).iloc[0].tolist() == ["a.png", "1.5", "1.5", "3", "2"]


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "none"])
    sheet = book.create_sheet()
    for row in (["Comments"], [], ["subject_id", "body"], ["007", "x"], [7, None], [8.0, 1.5], [1237648720693755918]):
        sheet.append(row)
    sheet["A5"].number_format = "0000"
    book.save(tmp_path / "a.xlsx")
    read = read_table(tmp_path / "a.xlsx", COLUMNS)
    assert read.to_numpy().tolist() == [["007", "x"], ["0007", ""], ["8", "1.5"], ["1.23764872069376E+18", ""]]
    assert read.index.tolist() == [4, 5, 6, 7]


@pytest.mark.parametrize(
    "text",
    [
        "id flux\n007 1.50\n",
        "# A list of sources\n\n# id flux\n007 1.50\n",
        "# A list, of sources\n# id, flux\n007, 1.50\n",
        "# id flux\n007 \t1.50\n",
        "|  id|  flux|\n| int|double|\n  007   1.50\n",
        "#Column\tid\t(I3)\tNumber\nid\tflux\n \tmJy\n---\t---\n007\t1.50\n",
    ],
)
def test_columns_can_be_listed_and_then_read_as_exact_text(write, text):
    path = write("c.txt", text)
    columns = {name: (name,) for name in column_names(path, "utf-8")}
    assert read_table(path, columns, optional=columns).to_numpy().tolist() == [["007", "1.50"]]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_blocks_of_large_cells_take_little_memory(write, monkeypatch, name):
    monkeypatch.setattr("talktag.files.tables.CHARACTERS_PER_BLOCK", 10**5)
    table = pd.DataFrame({"subject_id": map(str, range(6000)), "body": "x" * 4000})
    path = write(name, table.to_csv(index=False) if name == "a.csv" else table.to_json(orient="records", lines=True))
    tracemalloc.start()
    ids = [each for block in read_blocks(path, COLUMNS) for each in block["subject_id"]]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ids == table["subject_id"].tolist() and peak < path.stat().st_size / 2
    assert read_table(path, COLUMNS).index.tolist() == list(range(1 + (name == "a.csv"), 6001 + (name == "a.csv")))


def test_a_table_without_rows_is_one_empty_block(write):
    (block,) = read_blocks(write("a.csv", "subject_id,body\n"), COLUMNS)
    assert block.empty and list(block) == list(COLUMNS)


@pytest.mark.parametrize("title", ["Sources, as of May", "Sources,,", "Sources"])
def test_a_title_is_not_taken_for_the_names_of_the_columns(write, title):
    assert column_names(write("c.csv", f"{title}\nid,ra,dec\na,1,2\n"), "utf-8") == ["id", "ra", "dec"]
