"""All classifications here are simulated, but for those of the fixture `shared`."""

import csv
import json
import random
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.stats import binomtest

from projects import FIRST_ID, REMARKS
from talktag.cli.main import main
from talktag.errors import InputError
from talktag.labels.pairs import rank_pairs
from talktag.labels.vote_counts import read_counts
from talktag.labels.votes import Votes
from talktag.settings.sections import TargetVotes
from talktag.workflow.plan import Plan

NONE = "(none of these)"


def classification(subject, person, *annotations, version="1.1", minute=0, session="s", workflow=7, live=True):
    return {
        "user_name": person,
        "user_ip": "secretaddress",
        "workflow_id": workflow,
        "workflow_version": version,
        "created_at": f"2024-01-01 10:{minute:02}:00 UTC",
        "metadata": json.dumps({"session": f"secretsession{session}", "live_project": live}),
        "annotations": json.dumps(
            [
                each if isinstance(each, dict) else dict(zip(("task", "task_label", "value"), each, strict=True))
                for each in annotations
            ]
        ),
        "subject_ids": subject,
    }


@pytest.fixture
def export(tmp_path):
    def save(*rows, name="classifications.csv", **settings):
        pd.DataFrame(rows).to_csv(tmp_path / name, index=False)
        return Votes(path=tmp_path / name, **settings)

    return save


def counts(votes, **wanted):
    table = votes.read({"tag": TargetVotes(**wanted)}).audit["votes"]
    return {subject: (yes, total) for subject, yes, total in table[["subject_id", "yes", "total"]].to_numpy()}


def test_single_multiple_survey_and_combined_tasks(export):
    shape = "**Which** shape?"
    nested = [{"task": "T1", "task_label": "Any of these?", "value": ["Jet"]}]
    votes = export(
        classification(
            1, "a", ("T0", shape, "![icon](https://a.invalid/b.png) Bent"), ("T1", "Any of these?", ["Jet", "Ring"])
        ),
        classification(1, "b", ("T1", "Any of these?", []), ("T0", "Which shape?", "Straight")),
        classification(1, "c", ("T0", shape, None), ("T9", None, nested)),
        classification(1, "d", ("T0", shape, "unknown answer label")),
        classification(2, "a", ("T3", None, [{"choice": "ZEBRA", "answers": {"HOWMANY": "2"}}, {"choice": "ZEBRA"}])),
        name="export.csv.zip",
        buttons="T0",
    )
    assert counts(votes, task="T0", answers="bent") == {"1": (1, 2)}
    assert counts(votes, task="T1", answers=["Jet", "Ring"]) == {"1": (2, 3)}
    assert counts(votes, task="T3", answers="Zebra") == {"2": (1, 1)}
    listed = votes.read({}).audit["answers"].set_index(["task", "answer"])
    assert (
        listed["votes"]["T1"].to_dict() == {"Jet": 2, "Ring": 1, "(none of these)": 1}
        and listed["asked"]["T0", "Bent"] == 2
    )


def test_a_persons_first_pass_counts_and_a_classroom_is_several_people(export):
    yes, no = ("T0", "Bent?", "Yes"), ("T0", "Bent?", "No")
    classroom = [
        classification(2, "not-logged-in-1", answer, session=each)
        for each, answer in (("x", yes), ("y", no), ("y", no))
    ]
    votes = export(classification(1, "a", no, minute=5), classification(1, "a", yes, minute=1, session="t"), *classroom)
    assert counts(votes, task="T0", answers="Yes") == {"1": (1, 1), "2": (1, 2)}


def test_what_cannot_be_counted_is_refused_with_its_cause(export):
    rows = [classification(n, "a", ("T0", "Bent?", "Yes"), ("T1", "When?", "Day"), version="73.6") for n in range(12)]
    rows += [
        classification(n, "b", ("T0", "Faint?", "Yes"), ("T1", "When?", "Daytime"), version="73.60") for n in range(12)
    ]
    votes = export(*rows, buttons=["T0", "T1"])
    for wanted, message in (
        ({"task": "T5", "answers": "Yes"}, "has no task 'T5'. Its tasks are 'T0', 'T1'"),
        ({"task": "T1", "answers": "Daytim"}, "nobody gave the answer 'Daytim'.*Did you mean 'Daytime'"),
        ({"task": "T0", "answers": "Yes"}, "different questions in different versions: 'Bent.', 'Faint.'"),
        ({"task": "T1", "answers": "Day"}, "never occur in versions '73.60', which have 'Daytime' instead"),
        ({"column": "bent"}, "A table of counts takes `votes.id`"),
    ):
        with pytest.raises(InputError, match=message):
            counts(votes, **wanted)
    assert (
        counts(votes, task="T0", answers="Yes", question="bent")["0"]
        == counts(votes, task="T1", answers="Day", versions="73.6")["0"]
        == (1, 1)
    )
    assert counts(votes, task="T1", answers=["Day", "Daytime"])["0"] == (2, 2)
    rows.append(classification(0, "c", ("T0", "Ring?", "Yes"), workflow=8))
    with pytest.raises(InputError, match=r"holds the workflows 7 \(24 classifications\), 8 "):
        export(*rows).read({})
    assert counts(export(*rows, workflow=8), task="T0", answers="Yes") == {"0": (1, 1)}


def everything_shown(votes):
    reading = votes.read({})
    with pytest.raises(InputError, match="nobody gave the answer") as refusal:
        counts(votes, task="T1", answers="call me")
    return "".join([*(table.to_csv() for table in reading.audit.values()), *reading.remarks, str(refusal.value)])


PRIVATE = "call me on 555 0100"


@pytest.mark.parametrize(
    ("entry", "people", "others"),
    [
        (("T1", "Remarks?", PRIVATE), 1, []),
        (("T1", "Remarks?", PRIVATE), 2, ["no"] * 20),
        (("T1", "Remarks?", PRIVATE), 5, ["odd", "pretty", "a ring?"]),
        (("T1", "Remarks?", PRIVATE), 5, [""]),
        ({"task": "T1", "value": PRIVATE, "task_label": "Remarks?"}, 5, []),
        ({"task": "T1", "taskType": "text", "value": PRIVATE}, 5, []),
        ({"task": "T1", "value": [{"select_label": "Kind", "option": False, "value": PRIVATE}]}, 5, []),
        ({"task": "T1", "value": PRIVATE, "markIndex": 0}, 5, []),
        (("T1", "Mark", [{"tool": 0, "tool_label": "Lobe", "details": [{"value": PRIVATE}]}]), 5, []),
    ],
    ids=[
        "alone",
        "among noes",
        "among remarks",
        "left empty",
        "key order",
        "task type",
        "menu",
        "sub-task",
        "in a mark",
    ],
)
def test_typed_words_are_never_shown_however_often_they_are_repeated(export, entry, people, others):
    shape = ("T0", "Shape?", "Bent")
    rows = [classification(n, f"typist{person}", shape, entry) for n in range(4) for person in range(people)]
    rows += [classification(0, f"p{n}", shape, ("T1", "Remarks?", words)) for n, words in enumerate(others)]
    rows += [classification(1, f"q{n}", shape) for n in range(3)]
    shown = everything_shown(export(*rows))
    assert "555" not in shown and "Bent" in shown


def test_people_without_a_name_may_all_be_one_typist(export):
    assert "555" not in everything_shown(
        export(*(classification(n, "", ("T1", "Remarks?", PRIVATE)) for n in range(9)))
    )


def test_a_rare_button_is_shown_once_its_task_is_said_to_have_only_buttons(export):
    rows = [classification(n, f"p{n}", ("T0", "Shape?", "Bent" if n else "Ring")) for n in range(4)]
    for settings, expected in (({}, "(rare answer)"), ({"buttons": "T0"}, "Ring")):
        assert export(*rows, **settings).read({}).audit["consensus"]["answer"].tolist() == [expected, *["Bent"] * 3]


def crowd(subject, *groups):
    """Each group is a number of people, and their annotations."""
    passes = [annotations for people, *annotations in groups for _ in range(people)]
    return [classification(subject, f"p{n}", *annotations) for n, annotations in enumerate(passes)]


def values(votes, **wanted):
    return votes.read({"tag": TargetVotes(**wanted)}).rows.set_index("subject_id")["value"].to_dict()


SMOOTH, DISC, STAR = (("T0", "Shape?", answer) for answer in ("Smooth", "Disc", "Star"))
BAR, NO_BAR, SKIPPED = (("T1", "Bar?", answer) for answer in ("Bar", "No bar", None))


def test_a_target_is_true_only_if_its_branch_is(export):
    votes = export(
        *crowd(1, (39, SMOOTH), (1, DISC, BAR)),
        *crowd(2, (10, SMOOTH), (18, DISC, BAR), (12, DISC, NO_BAR)),
        *crowd(3, (40, SMOOTH)),
        *crowd(4, (38, DISC, SKIPPED), (2, DISC, BAR)),
        classification(5, "p0", DISC, version="0.1"),
    )
    assert values(votes, task="T1", answers="Bar") == {"1": 1 / 40, "2": 0.6, "3": 0, "4": 1}
    assert values(votes, task="T1", answers="Bar", branch=False) == {"1": 1, "2": 0.6, "4": 1}
    assert counts(votes, task="T1", answers="Bar") == {"1": (1, 1), "2": (18, 30), "4": (2, 2)}
    row = votes.read({}).audit["consensus"].set_index(["subject_id", "task"]).loc["2", "T1"]
    low, high = binomtest(18, 30).proportion_ci(method="wilson")
    assert row.tolist() == pytest.approx(["Bar?", "Bar", 18, 30, 0.6, low, high, False, 0.75], abs=1e-4)


def test_votes_from_before_the_launch_are_left_out_and_counted(export):
    early = [classification(1, f"p{n}", DISC, live=False) for n in range(4)]
    rows = [*early, *(classification(1, f"p{n}", SMOOTH, minute=9) for n in range(3))]
    assert counts(export(*rows), task="T0", answers="Disc") == {"1": (0, 3)}
    assert counts(export(*rows, before_launch=True), task="T0", answers="Disc") == {"1": (4, 4)}
    trial = classification(1, "p0", DISC, workflow=8, live=False)
    assert export(*rows, trial).read({}).audit["summary"]["count"].tolist() == [8, 1, 4, 0, 3, 1]
    with pytest.raises(InputError, match="all 4 classifications .* before the project's launch"):
        export(*early).read({})


def test_answers_to_one_question_exclude_each_other_whatever_labels_them(export):
    odd = ("T2", "Odd?", ["Ring", "Jet"])
    votes = export(*crowd(1, (3, SMOOTH, odd), (3, DISC, BAR)), *crowd(2, (6, DISC, BAR)), *crowd(3, (6, STAR)))
    asked = {"galaxy": ("T0", ["Smooth", "Disc"]), "bar": ("T1", "Bar"), "ring": ("T2", "Ring"), "jet": ("T2", "Jet")}
    asked |= {name: ("T0", name) for name in ("smooth", "disc", "star")}
    reading = votes.read({name: TargetVotes(task=task, answers=answers) for name, (task, answers) in asked.items()})
    assert reading.exclusive == [["smooth", "disc", "star"]]
    others = pd.DataFrame({"key": list("2445"), "raw": ["star", "smooth", "disc", "disc"], "rank": [2, 0, 0, 0]})
    statements = pd.concat([votes.statements(reading), others.assign(value=1.0, source="other")])
    pairs = rank_pairs(statements, pd.DataFrame({"raw": list(asked), "target": list(asked)}))
    true = pairs[pairs["holds"] & (pairs["value"] >= 0.5) & pairs["tag"].isin(reading.exclusive[0])]
    assert sorted(true["key"] + true["tag"]) == ["2star", "3star", "5disc"]


@pytest.mark.parametrize("pressed", [["Nothing"], "Nothing"])
def test_a_shortcut_is_told_from_a_follow_up_question_and_from_a_version_without_it(export, pressed):
    marks, boxes = ("T2", "Mark any jets", []), ("T3", "Odd?", ["Ring"])
    rows = crowd(1, (20, ("T0", "Shape?", None), ("T9", None, pressed)), (15, SMOOTH, marks), (5, DISC, marks, boxes))
    rows += [classification(2, f"p{n}", SMOOTH, version="0.1") for n in range(40)]
    votes = export(*rows)
    assert counts(votes, task="T9", answers="Nothing") == {"1": (20, 40)}
    assert counts(votes, task="T0", answers="Smooth") == {"1": (15, 40), "2": (40, 40)}
    assert counts(votes, task="T3", answers="Ring") == {"1": (5, 5)}
    targets = {"nothing": TargetVotes(task="T9", answers="Nothing"), "disc": TargetVotes(task="T0", answers="Disc")}
    assert votes.read(targets).exclusive == [["nothing", "disc"]]


def test_a_menu_is_found_by_its_title_or_by_its_options(export):
    chosen = {"Ring?": "No", "Tail?": "Yes", "Kind": "Spiral"}
    menus = [{"select_label": title, "option": True, "value": "a", "label": label} for title, label in chosen.items()]
    votes = export(*crowd(1, (2, {"task": "T0", "value": menus})))
    assert counts(votes, task="T0", question="Ring?", answers="Yes") == {"1": (0, 2)}
    assert counts(votes, task="T0", answers="Spiral") == {"1": (2, 2)}
    with pytest.raises(InputError, match="different questions in different menus"):
        counts(votes, task="T0", answers=["Yes", "No"])


def random_pass(choose, task, kind):
    """What a volunteer does on a task: its annotations, and by task and question, the answers that it means."""
    options, label = ["A", "B", "C"], f"{kind} {task}?"
    some, entry = choose.sample(options, choose.randrange(3)), {"task": task, "task_label": label}
    if kind == "single":
        return [entry | {"value": some[0] if some else None}], {(task, label): some[:1]} if some else {}
    if kind == "multiple":
        return [entry | {"value": some}], {(task, label): some}
    if kind == "loop":
        passes = choose.choices(options, k=choose.randint(1, 3))
        return [entry | {"value": each} for each in passes], {(task, label): passes}
    if kind == "shortcut":
        pressed = [] if some else [{"task": f"{task}0", "task_label": None, "value": ["Nothing"]}]
        meant = {(task, label): some[:1], (f"{task}0", ""): [] if some else ["Nothing"]}
        return [entry | {"value": some[0] if some else None}, *pressed], meant
    if kind == "menus":
        picks = {title: choose.choice([*options, None]) for title in ("Left", "Right")}
        menus = [
            {"select_label": title} | ({"option": True, "label": pick} if pick else {}) for title, pick in picks.items()
        ]
        return [{"task": task, "value": menus}], {(task, title): [pick] for title, pick in picks.items() if pick}
    numbers = [choose.randrange(2) for _ in some]
    if kind == "survey":
        value = [{"choice": each, "answers": {"N": str(number)}} for each, number in zip(some, numbers, strict=True)]
        own = {(f"{task}.{each}.N", ""): [str(number)] for each, number in zip(some, numbers, strict=True)}
        return [{"task": task, "value": value}], {(task, ""): some} | own
    marks, more, meant = [], [], defaultdict(list, {(task, label): []})
    for index, (tool, number) in enumerate(zip(choose.choices(range(2), k=len(some)), numbers, strict=True)):
        meant[task, label].append(options[tool])
        meant[f"{task}.{tool}.0", ""].append(str(number))
        if choose.random() < 0.7:
            marks.append({"tool": tool, "tool_label": options[tool], "details": [{"value": number}]})
        else:
            marks.append({"toolIndex": tool, "tool_label": None, "details": [{"task": f"{task}.{tool}.0"}]})
            more.append({"task": f"{task}.{tool}.0", "taskType": "single", "value": number, "markIndex": index})
    return [entry | {"value": marks}, *more], meant


@pytest.mark.parametrize("seed", range(12))
def test_random_workflows_give_back_the_votes_that_were_cast(export, seed):
    choose, rows, seen, yes, total = random.Random(seed), [], set(), Counter(), Counter()
    kinds = choose.sample(["single", "multiple", "loop", "shortcut", "menus", "survey", "marks"], choose.randint(2, 5))
    for second in range(400):
        subject, person, live = str(choose.randrange(8)), f"p{choose.randrange(60)}", choose.random() < 0.9
        annotations, meant = [], {}
        for number, kind in enumerate(kinds, 1):
            if number > 1 and choose.random() < 0.2:  # another branch
                continue
            entries, answers = random_pass(choose, f"T{number}", kind)
            annotations += [{"task": "T99", "value": entries}] if choose.random() < 0.2 else entries
            meant |= answers
        choose.shuffle(annotations)
        row = classification(subject, person, *annotations, live=live)
        rows.append(row | {"created_at": f"2024-01-01 10:{second // 60:02}:{second % 60:02} UTC"})
        if live and (subject, person) not in seen:
            seen.add((subject, person))
            total.update((subject, *question) for question in meant)
            yes.update((subject, *question, each) for question, own in meant.items() for each in set(own) or [NONE])
    choose.shuffle(rows)
    if seed % 3 == 0:  # as before 2016
        rows = [row | {"subject_data": json.dumps({row.pop("subject_ids"): {}})} for row in rows]
        rows = [{key: cell for key, cell in row.items() if key != "subject_ids"} for row in rows]
    wanted = {key[1:] for key in yes if key[3] != NONE}
    targets = {repr(key): TargetVotes(task=key[0], question=[key[1]], answers=key[2]) for key in wanted}
    audit = export(*rows).read(targets).audit
    assert {(subject, tag): (some, asked) for subject, tag, some, asked in audit["votes"].to_numpy()} == {
        (at[0], repr(key)): (yes[at[0], *key], total[at]) for key in wanted for at in total if at[1:] == key[:2]
    }
    leading = audit["consensus"][["subject_id", "task", "question", "answer", "votes", "total"]].to_numpy()
    assert len(leading) == len(total)
    for *at, answer, votes, asked in leading:
        most = max(count for key, count in yes.items() if list(key[:3]) == at)
        assert (votes, yes[*at, answer], asked) == (most, most, total[*at])


def test_the_real_export_agrees_with_an_independent_count(shared):
    path, seen, expected = shared / "classifications/wildlife-classifications.csv", set(), Counter()
    with path.open(newline="") as lines:
        for row in sorted(csv.DictReader(lines), key=lambda row: row["created_at"]):
            session = json.loads(row["metadata"]).get("session") if row["user_name"].startswith("not-logged-in") else ""
            if row["workflow_id"] == "2030" and (who := (row["subject_ids"], row["user_name"], session)) not in seen:
                seen.add(who)
                for task in json.loads(row["annotations"]):
                    if task["task"] == "T3":
                        expected.update({(who[0], "total"), *((who[0], each["choice"]) for each in task["value"])})
                    if task["task"] == "T1" and "time of day" in task["task_label"] and task["value"]:
                        expected.update([(who[0], "asked"), (who[0], task["value"])])
    votes = Votes(path=path, workflow=2030, before_launch=True)
    assert "'LPHNT'" in votes.read({"tag": TargetVotes(task="T3", answers="Elephant")}).remarks[-1]
    for answer, total, wanted in (
        ("ZEBRA", "total", {"task": "T3"}),
        ("Daytime", "asked", {"task": "T1", "question": "time of day"}),
    ):
        own = {
            subject: (expected[subject, answer], count) for (subject, name), count in expected.items() if name == total
        }
        assert counts(votes, answers=answer, **wanted) == own and sum(yes for yes, _ in own.values()) > 50


def test_a_table_of_counts_gives_shares_weighted_by_how_many_voted(write):
    votes = Votes(
        path=write("v.csv", "ID;N;bent;asked;ring\n1;10;5,0;4;4\n2;2.0e+01;0;2;\n3;1000;;0;\n4;20;2;1;1\n"),
        id="id",
        total="n",
    )
    rows = votes.read({"bent": TargetVotes(column="bent")}).rows
    assert rows[["subject_id", "value", "weight"]].to_numpy().tolist() == [["1", 0.5, 0.5], ["2", 0, 1], ["4", 0.1, 1]]
    assert counts(votes, column="ring", total="asked") == {"1": (4, 4), "2": (0, 2), "4": (1, 1)}


def proposed(votes):
    targets = {name: wanted for name, wanted, _ in votes.counted({}).proposals()}
    reading = votes.read(targets)
    return reading, {(tag, subject): (yes, total) for subject, tag, yes, total in reading.audit["votes"].to_numpy()}


def test_each_question_of_a_table_has_its_own_total_and_branch(write):
    table = "name,bar_yes,bar_no,bar_yes_fraction,bar_total-votes,shape_smooth,shape_disc,shape_total-votes\n"
    table += 'a,1,0,1,1,39,1,40\nb,9,6,0,15,5,15,20\nc,0,0,0,0,"1,200",0,1 200\n'
    reading, found = proposed(Votes(path=write("v.csv", table), id="name"))
    assert (found["bar_yes", "a"], found["shape_smooth", "c"]) == ((1, 1), (1200, 1200))
    assert reading.rows.query("raw == 'bar_yes'")["value"].tolist() == [1 / 40, 0.6, 0]
    assert reading.exclusive == [["bar_yes", "bar_no"], ["shape_smooth", "shape_disc"]]
    leading = reading.audit["consensus"].query("subject_id == 'b'")
    assert leading[["task", "answer", "votes"]].to_numpy().tolist() == [
        ["bar", "bar_yes", 9],
        ["shape", "shape_disc", 15],
    ]


def test_columns_exclude_each_other_if_they_add_up_to_the_total_or_are_said_to(write):
    random = np.random.default_rng(0)
    table = pd.DataFrame(np.hstack([random.multinomial(20, [1 / 3] * 3, 30) for _ in range(2)]), columns=list("abcdef"))
    table = table.assign(g=random.integers(9, size=30), h=random.integers(9, size=30), total=20)
    path = write("v.csv", table[[*"gadbhecf", "total"]].to_csv(index_label="id"))
    assert sorted(proposed(Votes(path=path, id="id"))[0].exclusive) == [list("abc"), list("def")]
    assert list("gh") in proposed(Votes(path=path, id="id", exclusive=[list("gh")]))[0].exclusive


def test_a_spoilt_cell_does_not_take_its_answer_out_of_the_consensus(write):
    rows = "".join(f"{n},9,{'#REF!' if n == 3 else '８'},1\n" for n in range(9))
    with pytest.raises(InputError, match="row 5: '#REF!' under 'ring' is not a number of votes"):
        Votes(path=write("v.csv", f"id, total , ring ,other\n{rows}"), id="id").read({})
    file = Votes(path=write("v.csv", f"id,total,tile,other\n{rows}"), id="id", total="total")
    (remark,) = read_counts(file, [TargetVotes(column="other")]).remarks
    assert "'tile' is left out" in remark and "row 5" in remark


def test_a_reducers_output_is_read_task_by_task(write):
    table = (
        "subject_id,workflow_id,task,reducer,data.none,data.disc,data.None,data.bar,data.aggregation_version,data.x\n"
    )
    table += "1,5,T0,question_reducer,9.0,1.0,3.0,,4.1.0,\n1,5,T1,question_reducer,,,,1.0,4.1.0,\n"
    table += "2,5,T0,question_reducer,,8.0,,,4.1.0,\n2,5,T1,question_reducer,2.0,,,6.0,4.1.0,\n"
    table += '2,5,T2,text_reducer,,,,,,"[a]"\n'
    votes = Votes(path=write("v.csv", table), id="subject_id")
    assert counts(votes, task="T0", column="data.none") == {"1": (9, 10), "2": (0, 8)}
    assert values(votes, column="data.bar") == {"1": 0.1, "2": 0.75}
    with pytest.raises(InputError, match="several tasks have counts under 'data.none'"):
        counts(votes, column="data.none")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,10,0.5", "'0.5' under 'bent' is not a number of votes"),
        ('1,"2,000","1,000"', "thousands separator"),
        ("1,3,", "has no counts under 'bent'"),
        ("1,3,4", "'bent' is more than 'n'"),
        ("1,3,1\n1,3,2", "'1' is there twice"),
    ],
)
def test_counts_that_cannot_be_right_are_refused(write, rows, message):
    with pytest.raises(InputError, match=message):
        counts(Votes(path=write("v.csv", f"id,n,bent\n{rows}\n"), id="id", total="n"), column="bent")


def simulated_votes(subjects):
    """Four of five people see the shape that is there. Blank sky gets no vote for anything."""
    for index in range(subjects):
        for person in range(5):
            seen = [[*REMARKS, None][index % 4]] if person != index % 5 and index % 4 < 3 else []
            yield classification(FIRST_ID + index, f"secretlogin{person}", ("T0", "Which shapes?", seen))


@pytest.mark.parametrize("counted", [False, True])
def test_init_proposes_the_answers(project, export, monkeypatch, counted):
    monkeypatch.chdir(project.folder)
    path = export(*simulated_votes(40)).path
    if counted:
        pd.DataFrame(
            {"total": 5, "bent": 4, "double": 1, "subject_id": range(1000, 1040), "flux": 99, "compact": 3}
        ).to_csv(path, index=False)
    with pytest.raises(SystemExit, match="0"):
        main(["init", "--votes", str(path), "--catalogue", "my data/catalogue.csv"])
    written = yaml.safe_load((project.folder / "talktag.yaml").read_bytes())
    written["datasets"]["project"]["images"] = project.dataset["images"]
    dataset = Plan(written).datasets["project"]
    reading = dataset.votes.read({target.name: target.votes for target in dataset.tags.targets})
    assert (
        dataset.catalogue.id == "id" and reading.rows.groupby("raw")["value"].max().to_dict().keys() == REMARKS.keys()
    )


def test_votes_and_verdicts_outrank_hashtags_and_teach_the_models(project, export):
    project.config |= {"recipes": ["tuned"], "training": {"tuned": {"folds": 2, "epochs": 0}}}
    project.dataset["votes"] = {"path": str(export(*simulated_votes(108)).path)}
    for target in project.dataset["tags"]["targets"]:
        target["votes"] = {"task": "T0", "answers": [target["name"]]}
    project.run("all", "predict")
    labels = project.read("audit/labels.csv").set_index(["subject_id", "tag"])
    assert labels.loc["1000"][["value", "source"]].to_numpy().tolist() == [[0, "votes"], [0, "votes"], [0.8, "votes"]]
    assert labels.loc["1108"]["source"].to_dict() == {"double": "hashtag"}
    assert project.read("audit/votes.csv").iloc[0].tolist() == ["1000", "double", 4, 5]
    assert json.loads((project.results / "work/exclusive.json").read_bytes()) == []
    assert project.read("dataset.parquet").set_index("subject_id")["tags"]["1003"].size == 0
    assert project.read("tables/tagger_summary.csv").set_index("metric")["value"]["macro_f1"] > 0.9
    assert project.read("audit/agreement.csv").set_index("tag").loc["double", ["precision", "recall"]].tolist() == [
        1,
        1,
    ]
    assert "Hashtags against votes" in (project.results / "report.html").read_text()
    assert not any(
        model["prefilter"] for model in json.loads((project.results / "model/model.json").read_bytes())["models"]
    )
    for path in filter(
        lambda path: path.is_file(), [*project.results.rglob("*"), *(project.folder / "logs").rglob("*")]
    ):
        assert b"secret" not in (
            pd.read_parquet(path).to_csv().encode() if path.suffix == ".parquet" else path.read_bytes()
        ), path

    (own := project.folder / "verdicts/sky.csv").parent.mkdir(exist_ok=True)
    own.write_text(
        text := "subject_id,tag,verdict,reviewer\n1000,double,yes,a\n1000,Double,no,a\n1002,bent,no,a\n"
        "1002,bent,yes,b\n1001,ring,no,a\n1006,wat,no,a\n"
    )
    encoded, before = project.encoded(), project.read("scores/tuned/image.parquet")
    assert "Verdicts on 'ring', 'wat' name no target" in project.run("audit", "train").output
    labels = project.read("audit/labels.csv").set_index(["subject_id", "tag"])[["value", "source"]]
    assert labels.loc[[("1000", "double"), ("1002", "bent"), ("1006", "bent")]].to_numpy().tolist() == [
        [0, "verdict"],
        [0.8, "votes"],
        [0.8, "votes"],
    ]
    assert project.read("audit/disagreements.csv")["reviewer"].tolist() == ["a", "b"]
    assert project.encoded() == encoded and own.read_text() == text
    assert not np.array_equal(project.read("scores/tuned/image.parquet")["probability"], before["probability"])

    (project.data / "drawn.csv").write_text("subject_id,tag,verdict,chance,reviewer\n1000,double,yes,0.5,a\n")
    project.dataset["verdicts"] = "drawn.csv"
    assert not project.run("audit", "train").jobs
