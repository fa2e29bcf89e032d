"""Which comments are used: those on public boards that have not been withdrawn."""

import json
from itertools import permutations

import pytest

from projects import talk_comment
from talktag.errors import InputError
from test_cli import talktag
from test_forum import read, talk

DESCRIPTION = "General comment threads about individual subjects"


def board(title, numbers, notes=False, **changes):
    changes |= {"board_title": title}
    return [
        talk_comment(n, 100 + n, f"#tag{n}", discussion_title=f"Subject {100 + n}" if notes else "Look", **changes)
        for n in numbers
    ]


def numbers_in(forum):
    numbers = sorted(map(int, forum.comments["comment_id"]))
    assert sorted(forum.hashtags["raw"]) == sorted(f"tag{n}" for n in numbers)
    return numbers


TEAM = {"comment_user_login": "lead_1x"}


@pytest.mark.parametrize(
    "comments",
    [
        board("Notes", [1, 2]) + board("Team", range(3, 30)),
        board("Notes", [1, 2], notes=True) + board("Team", range(3, 30), notes=True),
        board("Objects", [1, 2], notes=True) + board("Team", range(3, 30), **TEAM),
        board("Objects", [1, 2], notes=True) + board("Notes", range(3, 30), **TEAM),
        board("Objects", [1, 2], board_description=DESCRIPTION) + board("Notes", range(3, 30)),
    ],
)
def test_only_the_notes_board_is_used_though_another_is_larger(write, comments):
    forum = read(talk(write, *comments))
    assert numbers_in(forum) == [1, 2] and forum.boards[["comments", "used"]].to_numpy().tolist() == [
        [2, True],
        [27, False],
    ]
    titles = list(dict.fromkeys(comment["board_title"] for comment in comments))
    assert forum.messages[0].endswith(f"boards: {json.dumps(titles)}") and titles[1] not in forum.boards.to_csv()


def test_a_note_that_was_moved_to_a_private_board_does_not_make_it_public(write):
    comments = board("Objects", range(1, 20), notes=True) + board("Team", [20], notes=True, **TEAM)
    assert numbers_in(read(talk(write, *comments))) == list(range(1, 20))


@pytest.mark.parametrize("notes", [False, True])
def test_when_no_board_shows_itself_the_user_chooses(write, notes):
    path = talk(write, *board("Objects", [1, 2], notes), *board("Team", range(3, 30), notes, **TEAM))
    with pytest.raises(InputError, match=r"cannot tell which board.*'Objects' \(2\).*boards: \["):
        read(path)
    assert numbers_in(read(path, boards="objects")) == numbers_in(read(path, exclude_boards="Team")) == [1, 2]
    assert len(read(path, boards="all").comments) == 29
    assert numbers_in(read(path, boards="all", exclude_boards="Team")) == [1, 2]
    with pytest.raises(InputError, match="forum.boards: the export has no board 'Object'. Did you mean 'Objects'"):
        read(path, boards="Object")


def test_legacy_comments_under_the_picture_need_no_board(write):
    threads = [
        {"focus": {"_id": "A1", "base_type": "Subject"}, "board": each, "comments": [{"_id": n, "body": f"#tag{n}"}]}
        for n, each in enumerate([{}, {"_id": "B1", "category": "science"}])
    ]
    path = talk(write, *threads)
    assert (numbers_in(read(path)), numbers_in(read(path, boards="science"))) == ([0], [0, 1])


def test_the_tags_export_brings_nothing_private_or_withdrawn_back(write):
    tags = [
        {"name": f"tag{n}", "comment_id": n, "taggable_id": 100 + n, "taggable_type": "Subject"} for n in range(1, 5)
    ]
    write("tags.json", json.dumps(tags))
    path = talk(write, *board("Notes", [1]), *board("Team", [3]))
    forum = read(path, tags="tags.json")
    assert numbers_in(forum) == [1] and "2 tags are left out" in forum.messages[1]
    assert read(path, tags="tags.json", boards="all").hashtags["raw"].tolist() == ["tag1", "tag3", "tag4"]


def in_any_order(*paths, **settings):
    (found,) = {tuple(numbers_in(read(*order, **settings))) for order in permutations(paths)}
    return list(found)


def export(write, name, numbers, title="Notes"):
    return talk(write, *board(title, numbers, notes=True), name=name)


def test_a_newer_full_export_decides_what_exists(write):
    old, new = export(write, "old.json", [1, 2, 3]), export(write, "new.json", [1, 3, 4], "Renamed")
    table = write("t.csv", "subject_id,comment_id,body\n102,2,#tag2\n150,50,#tag50\n")
    assert in_any_order(old, new, table) == [1, 3, 4, 50]
    assert dict(read(old, new).counts.to_numpy())["gone from a newer export"] == 1


def test_the_date_in_talks_file_name_shows_that_the_latest_comment_was_withdrawn(write):
    old = export(write, "project-1-comments_2023-02-01.json", [1, 2, 3])
    assert in_any_order(old, export(write, "project-1-comments_2023-03-01.json", [1, 2])) == [1, 2]
    assert in_any_order(old, export(write, "project-1-comments_2023-01-01.json", [1, 2])) == [1, 2, 3]


@pytest.mark.parametrize("numbers", [range(1, 120, 2), range(15, 120), range(101, 120), range(1, 95), [3, 119]])
def test_a_partial_export_or_another_projects_loses_nothing(write, numbers):
    paths = export(write, "full.json", range(1, 101)), export(write, "part.json", numbers)
    assert in_any_order(*paths) == sorted({*range(1, 101), *numbers})


def test_a_plain_table_or_one_board_is_no_full_export(write):
    full = talk(write, *board("Notes", range(1, 9)), *board("Help", [9]))
    rows = "".join(f"{100 + n},{n},2024-01-01,#tag{n}\n" for n in range(2, 11))
    table, notes = write("t.csv", "subject_id,comment_id,created_at,body\n" + rows), [*range(1, 9), 10]
    assert in_any_order(full, table, boards="all") == list(range(1, 11))
    assert in_any_order(full, export(write, "notes.json", notes), boards="all") == list(range(1, 11))
    assert in_any_order(full, table) == notes


def test_the_newest_export_says_where_a_comment_is_and_what_it_holds(write):
    old = talk(write, talk_comment(1, 101, "#regretted"), *board("Notes", [2]), *board("Team", [3]), name="old.json")
    assert in_any_order(old, talk(write, *board("Notes", [1, 3, 4]), *board("Team", [2]))) == [1, 3, 4]


def test_exclude_boards_alone_lets_in_no_board_that_a_newer_export_adds(write):
    first = board("Notes", [1]) + board("Chat", [2]) + board("Team", [3])
    old, new = talk(write, *first, name="old.json"), talk(write, *first, *board("Chat", [4]), *board("Secret", [5]))
    forum = read(new, old, exclude_boards="Team")
    assert numbers_in(forum) == [1, 2, 4] and "'Secret' (1)" in forum.messages[0]
    assert numbers_in(read(new, old, boards="all", exclude_boards="Team")) == [1, 2, 4, 5]


def test_nor_one_that_comes_with_an_export_in_place_of_the_first(project):
    def lets_in(title):
        comments = json.loads((path := project.data / "comments.json").read_bytes())
        path.write_text(json.dumps([*comments, talk_comment(len(comments) + 900, 1001, title, board_title=title)]))
        project.run("results/sky/audit/boards.csv")
        return title in project.read("work/comments.parquet")["body"].tolist()

    assert lets_in("Chat") and not lets_in("Secret")
    lock = project.results / "lock.yaml"
    assert "Team only" not in lock.read_text()
    lock.write_text("format: 1\n")  # as the results of an earlier release are
    (project.results / "work/.made.json").unlink()
    assert not lets_in("Hidden") and project.read("audit/boards.csv").query("used")["board"].tolist() == [
        "Chat",
        "Notes",
    ]


def test_real_exports_keep_their_notes(shared):
    for name, title in (("weird-wonderful", "Notes"), ("burst-chaser", "GRB Subject Notes")):
        boards = read(shared / name / "comments.json").boards
        assert boards["board"][boards["used"]].tolist() == [title]


def test_the_titles_of_unused_boards_reach_only_the_terminal(project):
    def files_with_title():
        paths = (path for folder in ("results", "logs") for path in (project.folder / folder).rglob("*"))
        return [path.name for path in paths if path.is_file() and b"Team only" in path.read_bytes()]

    del project.dataset["forum"]["exclude_boards"]
    assert 'boards: ["Notes", "Team only"]' in talktag(project, "results/sky/audit/tags.csv")[1]
    assert files_with_title() == []
    assert not project.read("work/comments.parquet")["body"].str.contains("privateboard").any()
    project.dataset["forum"]["boards"] = ["Teem only"]
    assert "Did you mean 'Team only'" in talktag(project, "results/sky/audit/tags.csv")[2]
    assert files_with_title() == []
