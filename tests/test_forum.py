import gzip
import json
import time
from datetime import datetime

import bson
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from projects import talk_comment
from talktag.dataset.text import join_comments, prepare_texts
from talktag.errors import InputError
from talktag.forum.comments import read_forum
from talktag.forum.hashtags import find_hashtags
from talktag.forum.privacy import Scrubber
from talktag.forum.tagging import denied_and_doubted
from talktag.settings.inputs import LEMMAS, LINES, PROSE
from talktag.settings.sections import Forum


def read(*paths, **settings):
    return read_forum(Forum(comments=paths, **settings).under(paths[0].parent))


def talk(write, *comments, name="talk.json"):
    return write(name, json.dumps(comments))


def test_what_is_a_hashtag():
    body = "#Merger, #SN #3C #12 #x #naïve (#ring page#msg99 # Heading\n#2-spiral #merger #tidal_tail!"
    assert find_hashtags(body) == ["merger", "sn", "3c", "2-spiral", "tidal_tail"]


TAGS = st.from_regex(r"[A-Za-z0-9_-]{3,40}", fullmatch=True)


@given(st.lists(st.tuples(st.text(st.characters(exclude_characters="#")), TAGS, st.sampled_from(" ,.?\n"))))
def test_typed_tags_are_found_once_each(parts):
    body = "".join(f"{prose} #{tag}{end}" for prose, tag, end in parts)
    assert find_hashtags(body) == list(dict.fromkeys(tag.lower() for _, tag, _ in parts))


@given(st.lists(st.tuples(TAGS, st.sampled_from([" #", "\n#", " (#", " ##"]))))
def test_prepared_text_holds_no_tag(tags):
    body = "".join(f"{mark}{tag} lobe" for tag, mark in tags)
    assert prepare_texts([body], PROSE)[0].replace("(", "").split() == ["lobe"] * len(tags)


def test_hashtags_equal_talks_own_but_for_denials(shared):
    folder = shared / "weird-wonderful"
    expected = {(str(tag["comment_id"]), tag["name"]) for tag in json.loads((folder / "tags.json").read_bytes())}
    denied = {
        (str(comment["comment_id"]), tag)
        for comment in json.loads((folder / "comments.json").read_bytes())
        for tag, use in denied_and_doubted(comment["comment_body"] or "").items()
        if use == "denied"
    }
    assert len(denied & expected) == 7
    for settings in ({}, {"tags": "tags.json"}):
        forum = read(folder / "comments.json", boards="all", **settings)
        found = set(zip(forum.hashtags["comment_id"], forum.hashtags["raw"], strict=True))
        short = {pair for pair in found if pair[1] == "sn"}
        assert found - short == expected - denied and len(short) + forum.denials["denied"].sum() == 49 + 7


@pytest.mark.parametrize("with_talks_tags", [False, True])
def test_a_hashtag_of_two_letters_counts_and_a_malformed_one_is_pointed_out(write, with_talks_tags):
    bodies = ["#SN #host", "not a #SN", "#1 (#lens) #галактика, see a.org/b#part", "(#lens) and (#stargazer_1x)"]
    path = talk(write, *(talk_comment(number, 100 + number, body) for number, body in enumerate(bodies)))
    write("tags.csv", "taggable_id,taggable_type,name,comment_id\n100,Subject,host,0\n")
    forum = read(path, tags="tags.csv" if with_talks_tags else None)
    assert sorted(forum.hashtags["raw"]) == ["host", "sn"] and forum.denials["raw"].tolist() == ["sn"]
    assert forum.messages[-1].endswith(": #lens (2), #галактика (1).")
    assert forum.counts.set_index("outcome")["comments"]["kept, with a malformed hashtag"] == 2


def test_dropped_comments_are_counted(write):
    empty_thread = dict.fromkeys(talk_comment(0, 0, ""))
    path = talk(
        write,
        talk_comment(1, 9007199254740993123, "#kept"),
        talk_comment(2, None, "#chat"),
        talk_comment(3, 5, "This comment has been deleted"),
        talk_comment(4, 5, "#hidden", board_title="Team"),
        talk_comment(5, 5, "#collection", comment_focus_type="Collection"),
        empty_thread,
    )
    forum = read(path, exclude_boards=["team"])
    assert forum.hashtags[["subject_id", "raw"]].to_numpy().tolist() == [["9007199254740993123", "kept"]]
    counts = {"kept": 1, "repeated": 0, "deleted": 1, "excluded board": 1, "empty": 1, "not about a subject": 2}
    assert dict(forum.counts.to_numpy()) == counts
    assert forum.boards["board"].tolist() == ["Notes"]
    with pytest.raises(InputError, match="no board 'Teem'. Did you mean 'Team'"):
        read(path, exclude_boards=["Teem"])


def test_a_board_is_excluded_however_its_accents_and_spaces_are_encoded(write):
    titles = ["Notes", "Caf\u00e9 staff", "Cafe\u0301\u00a0staff"]
    path = talk(write, *(talk_comment(n, 5, "x", board_title=title) for n, title in enumerate(titles)))
    assert read(path, exclude_boards=titles[2:]).boards["board"].tolist() == ["Notes"]


def test_overlapping_exports_count_once_and_deletions_hold(write):
    old = talk(write, talk_comment(1, 5, "first"), talk_comment(2, 5, "regretted"), name="old.json")
    deleted = talk_comment(2, 5, "This comment has been deleted")
    new = talk(write, talk_comment(1, 5, "first"), deleted, talk_comment(3, 5, "third"), name="new.json")
    assert read(old, new).comments["body"].tolist() == read(new, old).comments["body"].tolist() == ["first", "third"]
    may, june = write("a.csv", "subject_id,body\n1,x\n1,x\n"), write("b.csv", "subject_id,body\n1,x\n1,x\n2,y\n")
    assert read(may, june).comments["body"].tolist() == ["x", "x", "y"]


def test_edits_and_deletions_hold_without_comment_ids(write):
    header = "subject_id,user,created_at,body\n"
    old = write("a.csv", header + "1,a,2024-01-01 10:00,#ring\n2,a,2024-01-01 11:00,regretted\n3,a,2024-01-01,x\n")
    rows = "1,a,2024-01-01 10:00,#lens\n2,a,2024-01-01 11:00,This comment has been deleted\n3,a,2024-01-01,y\n"
    assert read(old, write("b.csv", header + rows)).comments["body"].tolist() == ["x", "y", "#lens"]


def test_a_plain_json_table_may_have_a_column_called_comments(write):
    path = write("t.json", json.dumps([{"subject_id": 1, "comments": "#ring", "focus": "sharp"}]))
    assert read(path, columns={"body": "comments"}).hashtags["raw"].tolist() == ["ring"]


def test_comments_numbered_within_each_subject_all_count(write):
    assert len(read(write("t.csv", "subject_id,comment_id,body\n1,1,a\n2,1,b\n")).comments) == 2


def test_a_missing_header_does_not_quote_a_comment(write):
    with pytest.raises(InputError, match="no header line") as caught:
        read(write("t.csv", LEGACY_TSV.partition("\n")[2]))
    assert "lobes" not in str(caught.value)


def legacy_discussion(wrap_id, wrap_date):
    comments = [
        {"body": '"Two lobes', "tags": [{"_id": "WAT"}], "created_at": wrap_date(2), "user_name": "b"},
        {"body": "a #double", "tags": ["double"], "created_at": wrap_date(1), "user_name": "a"},
        {"body": None, "created_at": wrap_date(3), "user_name": "a"},
    ]
    return {
        "focus": {"_id": "ARG0002xap", "base_type": "Subject", "type": "RadioSubject"},
        "board": {},
        "comments": [comment | {"_id": wrap_id(f"{index:024}")} for index, comment in enumerate(comments)],
    }


LEGACY_TSV = (
    "discussion_id\tfocus_id\tfocus_base_type\tfocus_type\tcomment_id\tuser_name\tbody\ttags\tcreated_at\n"
    'D1\tARG0002xap\tSubject\tRadioSubject\tc0\tb\t"Two lobes\tWAT\t2014-01-02 00:00:00 UTC\n'
    "D1\tARG0002xap\tSubject\tRadioSubject\tc1\ta\ta #double\tdouble\t2014-01-01 00:00:00 UTC\n"
    "D2\tCRG0000001\tCollection\tSubjectSet\tc2\ta\tmine\t\t2014-01-01 00:00:00 UTC\n"
)
LEGACY = {
    "extended.json": json.dumps(
        legacy_discussion(lambda i: {"$oid": i}, lambda d: {"$date": 1388448000000 + d * 86400000})
    ),
    "plain.json": json.dumps(legacy_discussion(str, lambda day: f"2014-01-0{day}T00:00:00Z")),
    "dump.bson": bson.encode(legacy_discussion(bson.ObjectId, lambda day: datetime(2014, 1, day))),
    "discussions.csv.gz": gzip.compress(LEGACY_TSV.encode(), mtime=0),
}


@pytest.mark.parametrize("name", LEGACY)
def test_legacy_talk(write, name):
    forum = read(write(name, LEGACY[name]))
    assert forum.comments[["key", "user", "body"]].to_numpy().tolist() == [
        ["arg0002xap", "volunteer_1", "a #double"],
        ["arg0002xap", "volunteer_2", '"Two lobes'],
    ]
    assert forum.comments["created_at"].dt.day.tolist() == [1, 2]
    assert forum.hashtags["raw"].tolist() == ["double", "wat"]


def test_a_focus_type_as_typed(write):
    rows = "subject_id,focus_type,body\n1,subject.,x\n2,Ｓｕｂｊｅｃｔ ,x\n3,SubjectSet,x\n"
    assert read(write("t.csv", rows)).comments["key"].tolist() == ["1", "2"]


def test_renamed_columns(write):
    forum = read(write("t.csv", "Text,ZID\n#bent,A1\n"), columns={"subject_id": "zid", "body": "text"})
    assert forum.hashtags[["subject_id", "raw"]].to_numpy().tolist() == [["A1", "bent"]]


def test_tags_export(write):
    tags = [{"name": f"tag{n}", "comment_id": n, "taggable_id": 5, "taggable_type": "Subject"} for n in (1, 2, 3)]
    export = write("tags.json", json.dumps(tags))
    path = talk(write, talk_comment(1, 5, "x"), talk_comment(2, 5, "y", board_title="Team"))
    assert read(path, tags="tags.json", exclude_boards=["Team"]).hashtags["raw"].tolist() == ["tag1"]
    with pytest.raises(InputError, match="is Talk's tags export"):
        read(export)


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("thanks @some.one_2, yes", "thanks , yes"),
        ("mail first.last+x@uni.ac.uk now", "mail now"),
        ("as Zq_Watcher said", "as said"),
        ("ask zq watcher two", "ask"),
        ("ask @Zq Watcher Two or @zq_watcher_99", "ask or"),
        ("lobes...zq_watcher--yes __zq\\_watcher__ #zq_watcher-ring bob%40mail.org", "lobes... --yes __ __"),
        ("see zooniverse.org/users/spiral/collections", "see zooniverse.org/users//collections"),
        ("a spiral peak @ 50 s, 123", "a spiral peak @ 50 s, 123"),
        ("ask ＠lurker_9, \\@lurker\\.two or &#64;spiral", "ask , or"),
        ("mail ann＠uni.edu, bob\\@uni.edu or cy@163.com", "mail , or"),
        ("org/collections/lurker_9/rings /favorites/spiral", "org/collections//rings /favorites/"),
        (
            "zooniverse.org/projects/lurker_9/a-zoo a.org/projects/vla",
            "zooniverse.org/projects//a-zoo a.org/projects/vla",
        ),
        *((same, same) for same in ["peaks @25 sec, @-30, @2.5s and @t=0.", "flux@1.4GHz, @10-20 keV"]),
        ("thanks @123, @25cats and @25.b", "thanks , and"),
    ],
)
def test_people_leave_the_text_and_science_stays(body, left):
    assert " ".join(Scrubber(["zq_watcher", "Zq Watcher Two", "spiral", "123"])(body).split()) == left


PIECES = [
    "#",
    "@",
    "a@",
    "@1",
    "@.",
    "\\",
    "a.",
    "!",
    "![",
    "](",
    " ",
    "_",
    "*",
    "not a #abc or ",
    "\u0301\u0323",
    "/users/",
]


@pytest.mark.parametrize("piece", PIECES)
def test_no_comment_takes_long(write, piece):
    def seconds(characters):
        path = talk(write, talk_comment(1, 5, f"stargazer_1x? x{piece * (characters // len(piece))} @ not #lens"))
        start = time.process_time()
        bodies = read(path).comments["body"].tolist()
        assert all(prepare_texts(bodies, style) for style in (PROSE, LINES, LEMMAS))
        return time.process_time() - start

    seconds(0)  # loads the word lists
    assert seconds(99_000) < 3


@pytest.mark.parametrize(
    ("body", "use"),
    [
        *(
            (body, "denied")
            for body in ["not a #lens", "No #lens here", "I don’t think it's a #Lens", "**NOT** a #lens!"]
        ),
        *(
            (body, "denied")
            for body in ["doesn't look like a #lens", "no sign of a #ring or #lens", "#lens? No, a star"]
        ),
        *((body, "denied") for body in ["a ring rather than a #lens", "It cannot be a #lens", "isnt really a #lens"]),
        *((body, "doubtful") for body in ["#lens?", "maybe a #lens", "why not a #lens?", "may not be a #lens"]),
        *((body, "doubtful") for body in ["not sure it's a #lens", "Isn't this a #lens?", "#lens, perhaps."]),
        *((body, None) for body in ["Not sure what the blob is. Lovely #lens", "No, #lens", "No it's a #lens"]),
        *(
            (body, None)
            for body in ["not a #ring but a #lens", "no #ring #lens", "not just a #lens", "no doubt a #lens"]
        ),
        *((body, None) for body in ["#lens but no arc", "#ring_or_not #lens", "I think not\n#lens", "a piano #lens"]),
        *(
            (body, None)
            for body in ["I can't believe it's a #lens", "never seen a #lens so big", "not a #lens; oh, #lens"]
        ),
    ],
)
def test_a_denied_hashtag_is_no_label_and_a_doubtful_one_is_counted(write, body, use):
    path = talk(write, talk_comment(1, 5, body), talk_comment(2, 6, "#lens"))
    tags = [{"name": "lens", "comment_id": n, "taggable_id": 4 + n, "taggable_type": "Subject"} for n in (1, 2)]
    write("tags.json", json.dumps(tags))
    for forum in (read(path), read(path, tags="tags.json")):
        assert forum.hashtags.query("raw == 'lens'")["key"].tolist() == (["6"] if use == "denied" else ["5", "6"])
        counted = {"denied": [["lens", 2, 1, 0, "5"]], "doubtful": [["lens", 2, 0, 1, ""]], None: []}
        assert forum.denials.query("raw == 'lens'").to_numpy().tolist() == counted[use]


def test_votable_tags_join_the_hashtags(write):
    votes = [("Bent", 5, False, "ann_1x"), ("Bent", 5, False, "bob_1x"), ("artefact", 6, True, "ann_1x")]
    names = ("tag_name", "taggable_id", "tag_deleted", "voter_login")
    write("v.json", json.dumps([dict(zip(names, vote, strict=True), taggable_type="Subject") for vote in votes]))
    found = read(talk(write, talk_comment(1, 7, "#ring")), tags="v.json").hashtags[["key", "raw", "user"]]
    expected = [["7", "ring", "volunteer_1"], ["5", "bent", "volunteer_2"], ["5", "bent", "volunteer_3"]]
    assert found.to_numpy().tolist() == expected


def test_a_login_is_no_tag_unless_it_is_the_forums_word(write):
    comments = [talk_comment(n, 5, "#overedge #agn-jet #stargazer_1x_find #j_smith@mail.org") for n in (1, 2)]
    comments += [talk_comment(4, 6, "#agn-jet", comment_user_login="agn")]
    comments += [talk_comment(3, 6, "#overedge", comment_user_login="overedge")]
    assert set(read(talk(write, *comments)).hashtags["raw"]) == {"overedge", "agn-jet"}


def test_text_is_joined_in_time_order_and_loses_every_tag(write):
    forum = read(
        talk(write, talk_comment(2, 5, "Jets (#bent) were ejected#x"), talk_comment(1, 5, "No host ##noir #café"))
    )
    subjects = pd.DataFrame({"key": ["5", "6"], "subject_id": ["5", "6"], "status": "matched"})
    texts = join_comments(forum.comments, subjects)["text"].tolist()
    assert prepare_texts(texts, LEMMAS) == ["host jet eject", ""]
    assert prepare_texts(texts, PROSE) == ["no host jets ( ) were ejected", ""]


def test_prose_keeps_numbers_and_link_text_but_no_address():
    text = "**3** lobes ![Alt Text](https://a.org/b.png =700x) in [NED](http://ned.org/x) www.b.org/c"
    assert prepare_texts([text], PROSE) == ["3 lobes in ned"]


def test_lines_keep_comments_apart_and_lose_those_with_no_word():
    texts = ["Two  lobes\r\n\r\n#bent !\nwww.b.org/c\nno [host\ngalaxy](http://a.org) ", "#bent\n#double"]
    assert prepare_texts(texts, LINES) == ["two lobes\nno host\ngalaxy", ""]


@pytest.mark.parametrize(
    ("body", "uses"), [("those spokes cannot be real #artefact", {}), ("not a real #lens", {"lens": "denied"})]
)
def test_what_is_not_real_can_be_an_artefact(body, uses):
    assert denied_and_doubted(body) == uses
