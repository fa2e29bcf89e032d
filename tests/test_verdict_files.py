import pandas as pd
import pytest

from talktag.errors import InputError
from talktag.files.outputs import Writer
from talktag.labels.verdict_files import draw_code, meaning_among, read_verdicts, settle
from talktag.labels.verdicts import Verdicts
from talktag.settings.sections import TagNames

HEADER = "subject_id,tag,verdict,reviewer,at,chance\n"


def test_a_spreadsheet_s_spelling_is_understood(write):
    text = (
        "Verdict;Subject ID;Tag;Chance\r\nY;12.0;Bent;0,25\r\n n ;A7;#bent;1,5E-03\r\n?;B;bent;12 %\r\n;C;bent;0,00\r\n"
    )
    rows = read_verdicts([write("v.csv", text.encode("utf-8-sig"))])
    assert rows["key"].tolist() == ["12", "a7", "b", "c"]
    assert rows["verdict"].tolist() == ["yes", "no", "unsure", ""]
    assert rows["tag"].tolist()[:2] == ["Bent", "#bent"] and set(rows["cleaned"]) == {"bent"}
    assert rows["chance"].tolist() == pytest.approx([0.25, 0.0015, 0.12, 0])
    assert rows["rounding"].tolist() == pytest.approx([0.005, 0.00005, 0.005, 0.005])


def test_our_own_apostrophe_is_taken_off(tmp_path):
    Writer().table(pd.DataFrame({"subject_id": ["-12+3"], "tag": "=bent", "verdict": "no"}), tmp_path / "v.csv")
    assert read_verdicts([tmp_path / "v.csv"])[["subject_id", "tag"]].values.tolist() == [["-12+3", "=bent"]]


def test_a_reviewer_s_latest_verdict_holds_and_a_blank_erases_nothing(write):
    first = "1,bent,yes,Ann,2025-02-01,\n2,bent,yes,Ann,2025-02-01,\n3,bent,yes,Ann,,\n"
    second = "1,Bent,no,ann,2025-01-01,\n2,bent,no,Ann,,\n3,bent,,Ann,2025-03-01,\n"
    rows = read_verdicts([write("a.csv", HEADER + first), write("b.csv", HEADER + second)])
    assert sorted(zip(rows["key"], rows["verdict"], strict=True)) == [("1", "yes"), ("2", "no"), ("3", "yes")]


def test_a_correction_reaches_a_drawn_row_but_does_not_answer_a_blank_one(write):
    rows = read_verdicts([write("v.csv", HEADER + "1,a,yes,,,0.1\n2,a,,,,0.1\n1,a,no,,,\n2,a,no,,,\n")])
    assert rows[rows["chance"].notna()]["verdict"].tolist() == ["no", ""]
    assert rows[rows["chance"].isna()]["verdict"].tolist() == ["no", "no"]


def test_a_check_file_overrules_an_earlier_verdict_from_the_page(write):
    check = write("check.csv", "subject_id,tag,verdict,chance\n1,bent,no,0.1\n2,bent,no,0.1\n")
    page = write(
        "own.csv", HEADER + "".join(f"{n},bent,yes,,2025-01-01T09:00:00.000Z,{c}\n" for n, c in ((1, ""), (2, 0.1)))
    )
    for paths in ([check, page], [page, check]):
        assert set(read_verdicts(paths).query("key == '1'")["verdict"]) == {"no"}
    correction = write("fix.csv", HEADER + "1,bent,yes,,2025-01-01,\n")
    assert set(read_verdicts([check, correction]).query("key == '1'")["verdict"]) == {"yes"}
    assert read_verdicts([check, page]).query("key == '2'")["verdict"].tolist() == ["yes"]


def test_a_plural_or_a_misspelling_is_a_verdict_on_the_target(write):
    text = "1,Doubles,no,,,\n2,duoble,no,,,\n3,double,yes,,,\n3,doubles,no,,,\n4,trouble,no,,,\n5,dbl,no,,,\n"
    known = TagNames(names=["Double", "jet"], corrections=write("c.csv", "raw,cleaned\ndbl,double\n"))
    rows = Verdicts.among([write("v.csv", HEADER + text)], "utf-8", known=known).read().rows
    assert rows["raw"].tolist() == ["double"] * 3 + ["trouble", "double"] and not rows["value"].any()
    assert meaning_among(TagNames(names=["jet", "jets"]))("Jets") == "Jets"
    assert meaning_among(TagNames(names=["classA"]))("classB") == "classB"


def test_a_draw_code_gives_its_chance_unless_it_was_changed(write):
    text = f"subject_id,tag,verdict,draw_code\n7,bent,yes,{draw_code('007', 0.00123456)}\n"
    assert read_verdicts([write("v.csv", text.upper())])["chance"].tolist() == [0.00123456]
    with pytest.raises(InputError, match="line 2: the draw_code .* was changed"):
        read_verdicts([write("v.csv", text[:-2] + "01"[text[-2] == "0"])])


def test_reviewers_are_settled_and_those_who_disagree_are_listed(write):
    said = {"1": ["yes", "no"], "2": ["no", "yes", "no"], "3": ["unsure", "yes"], "4": [""]}
    lines = [f"{key},bent,{word},r{index},,\n" for key, words in said.items() for index, word in enumerate(words)]
    settled = settle(read_verdicts([write("v.csv", HEADER + "".join(lines))]))
    assert settled.pairs.set_index("key")["verdict"].to_dict() == {"1": "unsure", "2": "no", "3": "yes"}
    assert settled.disagreements["subject_id"].tolist() == ["1", "1", "2", "2", "2"]


def test_no_verdicts_give_an_empty_table(write):
    for paths in ([], [write("v.csv", HEADER)]):
        assert settle(read_verdicts(paths)).pairs.empty


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,bent,x,,,", "line 2: 'x' is no verdict"),
        ("1,,yes,,,", "line 2: has no tag"),
        (",bent,yes,,,", "has no id"),
        ("1.2E+11,bent,yes,,,", "rounded by a spreadsheet"),
        ("1,bent,yes,,,25", "not a number from 0 to 1"),
        ("1,bent,yes,,,nan", "not a number from 0 to 1"),
        ("1,bent,yes,,01/02/2025,", "Write dates as"),
    ],
)
def test_what_is_ambiguous_is_refused(write, row, message):
    with pytest.raises(InputError, match=f"v.csv.*{message}"):
        read_verdicts([write("v.csv", HEADER + row)])


def test_a_run_learns_just_the_verdicts_that_it_was_planned_with(write):
    first = "subject_id,tag,verdict\n1,bent,yes\n2,bent,no\n"
    planned = Verdicts.among([write("v.csv", first)], "utf-8")
    write("v.csv", first + "3,bent,yes\n")
    assert planned.read().rows["subject_id"].tolist() == ["1", "2"]
    write("v.csv", first.replace("no", "yes"))
    with pytest.raises(InputError, match="Run it again"):
        planned.read()


def test_an_unsure_on_the_page_takes_back_a_listed_verdict(write):
    listed = write("mine.csv", HEADER + "1,bent,yes,,,\n2,bent,no,,,\n")
    own = write("own.csv", HEADER + "1,bent,unsure,,2025-01-01T09:00:00.000Z,\n")
    assert Verdicts.among([listed, own], "utf-8", own, ["bent"]).read().rows["subject_id"].tolist() == ["2"]


def test_exploring_another_tag_on_the_page_changes_no_labels(write):
    def planned(rows):
        return Verdicts.among([own := write("v.csv", HEADER + rows)], "utf-8", own, ["bent", "*tail"])

    useful = "".join(f"{n},{tag},yes,,2025-01-01,\n" for n, tag in enumerate(("Bent", "bents", "head-tail")))
    explored = "2,interesting,yes,,2025-01-02,\n2,bend,yes,,2025-01-02,\n"
    assert planned(explored) is None and planned(useful) == planned(explored + useful)
    assert len(planned(explored + useful).read().rows) == 3 and planned("2,interesting,yes,,,\n")
