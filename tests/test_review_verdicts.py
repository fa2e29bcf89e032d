"""verdicts/<dataset>.csv, as the page writes it."""

import errno
import fcntl
import io
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from talktag.errors import InputError
from talktag.labels.verdict_files import read_verdicts
from talktag.review.verdicts import VerdictBook

IDS = ["007", "-12.5+3", 'a,"b";c', "Zoë", *(f"S{number}" for number in range(20))]


def book_at(path, encoding="utf-8", reviewer="", listed=()):
    return VerdictBook(path, listed, encoding, reviewer, IDS)


def held(book, tag="bent"):
    """What the book remembers of its own saves is what a run reads from the file."""
    columns = ["subject_id", "tag", "verdict", "reviewer", "at", "chance"]
    kept, read = book.rows(), read_verdicts(book.files, book.encoding)
    assert kept.query("verdict != ''")[columns].to_csv(index=False) == read.query("verdict != ''")[columns].to_csv(
        index=False
    )
    return book.on(tag)["verdict"].to_dict()


def test_ids_and_tags_come_back_as_typed_and_are_no_formulas(tmp_path):
    book, tag = book_at(tmp_path / "verdicts/sky.csv"), '=HYPERLINK("x"), 2'
    times = [book.give({each: None}, tag, "yes") for each in IDS[:4]]
    assert read_verdicts([book.own])[["subject_id", "tag"]].to_numpy().tolist() == [[each, tag] for each in IDS[:4]]
    assert "\n'-12.5+3,\"'=HYPERLINK" in book.own.read_text()
    for subject_id, at in zip(IDS, times, strict=False):
        book.take_back([subject_id], at)
    assert book.own.read_text() == "subject_id,tag,verdict,reviewer,at,chance,page_save_8\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('\ufeffNotes;Verdict;Tag;Subject ID\r\n"très; ""net""\r\nvoir";Y;Bent;7\r\n;;;\r\n0,50;n;bent;S1', "utf-8"),
        (
            "Notes\tverdict\ttag\tsubject_id\tat\r\ntrès\tyes\tbent\t7\t2199-01-01\r\n0,50\tno\tbent\tS1\t2199-01-01\r\n",
            "utf-16",
        ),
        ('# my list, kept\nsubject_id,tag,verdict,Notes,at\n7,bent,yes,très,\n\nS1,bent,no,"0,50",\n', "cp1252"),
    ],
)
def test_a_file_from_a_spreadsheet_loses_nothing(write, text, encoding):
    book = book_at(write("sky.csv", text.encode(encoding)), encoding)
    book.own.chmod(0o640)
    book.give({"Zoë": 0.125}, "bent", "unsure")
    at = book.give({"S1": None}, "bent", "yes")
    assert held(book) == {"007": "yes", "S1": "yes", "Zoë": "unsure"}
    assert book.rows()["chance"].dropna().tolist() == [0.125]
    book.take_back(["S1"], at)
    assert held(book)["S1"] == "no"
    after = book.own.read_bytes().decode(encoding)
    lines = iter(after.splitlines())
    assert all(any(each.startswith(line) for each in lines) for line in text.splitlines())
    assert after.count("\r\n") in (0, after.count("\n")) and book.own.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    "content",
    [
        "subject_id,tag,verdict,note\nS1,bent,yes,très\n".encode("cp1252"),
        b"subject_id,tag,verdict\nS1,bent,perhaps\n",
        b"subject_id tag verdict\nS1 bent yes\n",
    ],
)
def test_a_file_that_cannot_be_added_to_is_left_alone(write, content):
    book = book_at(write("sky.csv", content))
    with pytest.raises(InputError, match="sky.csv"):
        book.give({"S2": None}, "bent", "yes")
    assert book.own.read_bytes() == content


def test_undo_keeps_a_note_and_a_link(write, tmp_path):
    real = write("elsewhere.csv", "subject_id,tag,verdict,at,note\n")
    (link := tmp_path / "sky.csv").symlink_to(real)
    at = (book := book_at(link)).give({"S1": None}, "bent", "yes")
    real.write_text(real.read_text().rstrip() + "see VLASS\n")
    book.take_back(["S1"], at)
    assert link.is_symlink() and held(book) == {} and "see VLASS" in real.read_text()


@pytest.mark.parametrize("separator", [",", ";"])
def test_a_spreadsheet_s_older_copy_loses_no_verdict_and_keeps_its_edits(tmp_path, separator):
    book = book_at(tmp_path / "sky.csv")
    times = [book.give({each: None}, "bent", "yes") for each in ("S1", "S2", "S3", "007")]
    opened = pd.read_csv(book.own, dtype=str)
    book.give({"-12.5+3": 0.25}, "bent", "no")
    book.take_back(["S5"], book.give({"S5": None}, "bent", "no"))
    book.take_back(["007"], times[3])
    opened.loc[0, "verdict"], opened.loc[3, "subject_id"] = "no", "7"
    expected = {"S1": "no", "S3": "yes", "-12.5+3": "no"}
    for later in ("S6", "S7"):
        opened.drop(index=1).assign(note="mine").to_csv(book.own, sep=separator, index=False)
        assert held(book) == expected and read_verdicts([book.own])["chance"].dropna().tolist() == [0.25]
        book.give({later: None}, "bent", "yes")
        expected[later] = "yes"
        assert len(pd.read_csv(book.own, sep=separator).dropna(subset="verdict")) == len(expected)


def test_edits_hold_when_the_empty_column_is_dropped_with_them(tmp_path):
    book = book_at(tmp_path / "sky.csv")
    for each in ("S1", "S2", "S3"):
        book.give({each: None}, "bent", "yes")
    opened = pd.read_csv(book.own).dropna(axis="columns", how="all").drop(index=1)
    opened.assign(verdict=["no", "yes"]).to_csv(book.own, index=False)
    assert held(book) == {"S1": "no", "S3": "yes"}
    book.give({"S4": None}, "bent", "yes")
    assert held(book) == {"S1": "no", "S3": "yes", "S4": "yes"}


def test_rows_that_are_deleted_on_purpose_stay_deleted(tmp_path):
    book = book_at(tmp_path / "sky.csv")
    for each in ("S1", "S2", "S3"):
        book.give({each: None}, "bent", "yes")
    pd.read_csv(book.own).head(1).to_csv(book.own, index=False)
    assert list(held(book)) == ["S1"]
    book.give({"S4": None}, "bent", "yes")
    assert list(held(book)) == ["S4", "S1"]
    book.own.unlink()
    book.give({"S5": None}, "bent", "yes")
    assert list(held(book)) == ["S5"]


def test_a_disk_without_locks_takes_verdicts(tmp_path, monkeypatch):
    def flock(descriptor, operation, real=fcntl.flock):
        if any(os.fstat(descriptor).st_ino == each.stat().st_ino for each in tmp_path.iterdir()):
            raise OSError(errno.ENOLCK, "No locks available")
        real(descriptor, operation)

    monkeypatch.setattr(fcntl, "flock", flock)
    (book := book_at(tmp_path / "sky.csv")).give({"S1": None}, "bent", "yes")
    assert held(book) == {"S1": "yes"}


def test_each_reviewer_sees_their_own_verdict_and_the_one_that_holds(tmp_path):
    first, second, third = (book_at(tmp_path / "sky.csv", reviewer=name) for name in "abc")
    first.give({"S1": None}, "bent", "yes")
    second.give({"S1": None}, "bent", "no")
    shown = [each.on("Bent").loc["S1", ["verdict", "settled", "others"]].tolist() for each in (first, second, third)]
    assert shown == [["yes", "unsure", "b: no"], ["no", "unsure", "a: yes"], ["", "unsure", "a: yes, b: no"]]


def test_a_change_that_comes_late_or_twice_changes_nothing_newer(tmp_path):
    book, other = book_at(tmp_path / "sky.csv"), book_at(tmp_path / "sky.csv")
    earlier, later = "2024-01-01T00:00:01.000Z", "2024-01-01T00:00:02.000Z"
    assert other.give({"S1": None}, "bent", "no", later) == later
    for _ in range(2):
        assert book.give({"S1": None, "S2": None, "S3": None}, "bent", "yes", earlier) == earlier
    assert held(book) == {"S1": "no", "S2": "yes", "S3": "yes"} and len(pd.read_csv(book.own)) == 3
    for _ in range(2):
        book.take_back(["S1", "S2", "S3"], earlier)
    assert held(book) == held(other) == {"S1": "no"}
    with pytest.raises(InputError, match="no longer has that verdict"):
        book.take_back(["S2"], later)


def test_a_save_reads_no_file_again_even_after_another_server_s(tmp_path, monkeypatch):
    book, other = book_at(tmp_path / "sky.csv"), book_at(tmp_path / "sky.csv")
    book.give({"S1": None}, "bent", "no")
    other.give({"S1": None}, "bent", "yes")
    monkeypatch.setattr("talktag.labels.verdict_files.read_table", None)
    book.take_back(["S2"], book.give({"S2": None, "S3": 0.5}, "bent", "no"))
    assert [each.on("bent")["verdict"].to_dict() for each in (book, other)] == [{"S3": "no", "S1": "yes"}] * 2
    monkeypatch.undo()
    other.give({"S4": None}, "bent", "yes")
    book.own.write_text(book.own.read_text().replace("S3,bent,no", "S3,bent,unsure"))
    assert held(book) == {"S1": "yes", "S3": "unsure", "S4": "yes"}


def test_verdicts_that_an_earlier_release_stored_open_whole_and_take_more(tmp_path):
    """Its page wrote the file, and it read the expected rows from it. Never make them again."""
    shutil.copytree(Path(__file__).with_name("verdicts_format_1"), tmp_path, dirs_exist_ok=True)
    book, expected = book_at(tmp_path / "sky.csv", reviewer="a"), pd.read_csv(tmp_path / "expected.csv", dtype=str)
    for added in (0, 1):
        found = pd.read_csv(io.StringIO(book.rows().to_csv()), dtype=str)[expected.columns]
        pd.testing.assert_frame_equal(found[: len(found) - added], expected)
        book.give({"S19": None}, "bent", "yes")
    assert held(book)["S19"] == "yes" and "see VLASS" in book.own.read_text()


def test_the_spaces_in_a_name_make_no_second_reviewer(write):
    book = book_at(write("sky.csv", "subject_id,tag,verdict,reviewer\nS1,bent,yes,A\u00a0B\n"), reviewer="a  b")
    book.give({"S1": None}, "bent", "no")
    assert book.on("bent")[["verdict", "settled"]].to_numpy().tolist() == [["no", "no"]]


def test_two_servers_lose_no_verdict_and_a_reader_never_meets_half_a_file(tmp_path):
    path = tmp_path / "sky.csv"
    book_at(path).give({"007": None}, "bent", "no")
    with ThreadPoolExecutor(3) as pool:
        saves = [pool.submit(book_at(path).give, {each: None}, "bent", "yes") for each in IDS[4:13]]
        counts = [len(read_verdicts([path])) for _ in range(6)]
        assert all(each.result() for each in saves)
    assert counts == sorted(counts) and len(held(book_at(path))) == 10


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_in_mid_write_leaves_the_file_whole_and_unlocked(tmp_path):
    book = book_at(tmp_path / "sky.csv")
    book.give({"S1": None}, "bent", "yes")
    if not (child := os.fork()):
        try:
            os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
            book.give({"S2": None}, "bent", "yes")
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    book.give({"S3": None}, "bent", "no")
    assert held(book) == {"S1": "yes", "S3": "no"}
