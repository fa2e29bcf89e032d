import json
import re

import pandas as pd
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Table

from projects import talk_comment
from talktag.digest.page import render_digest
from talktag.digest.positions import typed_positions
from talktag.digest.settings import DigestSettings, KnownCatalogue
from talktag.digest.tables import make_digest
from talktag.errors import InputError
from talktag.forum.comments import read_forum
from talktag.settings.sections import Forum, Tags
from talktag.workflow.config import parse_config

COUNTS = ["subject_id", "tag", "volunteers", "doubtful", "denied", "comments"]


def digest_of(path, catalogue=None, known=(), link=None, forum=None, **tags):
    read = read_forum(Forum(comments=[path], **forum or {}))
    settings = DigestSettings(tags=Tags(**tags), known=[KnownCatalogue(**each) for each in known], link=link)
    digest = make_digest(read.comments, read.uses, catalogue, settings)
    return digest, render_digest(digest, read.comments, [], "sky", False)


@pytest.fixture
def talk(write):
    """From rows of subject, writer, body and perhaps day."""

    def export(*rows, **changes):
        comments = []
        for number, (subject, user, body, *day) in enumerate(rows):
            comment = talk_comment(number, subject, body, comment_user_login=user and f"stargazer_{user}", **changes)
            if day:
                comment["comment_created_at"] = str(pd.Timestamp("2023-01-01") + pd.Timedelta(days=day[0]))
            comments.append(comment)
        return write("talk.json", json.dumps(comments))

    return export


def test_each_volunteer_counts_once_with_doubts_and_denials_beside(talk):
    rows = [(1, "a", "#lens"), (1, "a", "#lenses again"), (1, "a", "#lens")]
    rows += [(2, "a", "#lens?"), (2, "a", "yes, #Lens"), (2, "b", "maybe a #lens"), (2, "c", "not a #lens")]
    rows += [(3, None, "#lens"), (3, None, "#lens"), (4, "d", "not a #ring"), (1, "b", "#arc"), (1, "a", "#arc")]
    digest, page = digest_of(talk(*rows), targets=[{"name": "lensing", "from": ["lens", "arc"]}])
    assert digest.subjects[COUNTS].to_numpy().tolist() == [
        ["1", "arc", 2, 0, 0, 2],
        ["2", "lens", 2, 1, 1, 4],
        ["1", "lens", 1, 0, 0, 3],
        ["3", "lens", 1, 0, 0, 2],
        ["4", "ring", 0, 0, 1, 1],
    ]
    assert digest.subjects.loc[1, ["first_at", "last_at"]].tolist() == [f"2023-01-01T0{n}:00:00.000Z" for n in "36"]
    assert digest.targets[COUNTS].to_numpy().tolist()[0] == ["1", "lensing", 2, 0, 0, 5]
    assert "agree on a tag for 2 of the 3 tagged subjects" in page and "</b>, 1 in doubt; denied by 1<" in page


def test_use_by_month_and_what_is_new_or_rising(talk):
    rows = [(n, n % 9, "#steady" + " #growing #spree" * (n == 1), n) for n in range(1, 200)]
    rows += [(n, n % 3, "#growing", 195) for n in range(1, 9)] + [(n, 1, "#spree", 196) for n in range(1, 13)]
    digest, page = digest_of(talk(*rows, (1, 1, "#fresh", 199), (1, 1, "#old", 5), (2, 2, "not #old", 199)))
    trends = dict(digest.trends[["tag", "trend"]].to_numpy())
    assert trends == {"steady": "", "spree": "", "growing": "rising", "fresh": "new", "old": ""}
    months = digest.months[digest.months["tag"] == "growing"].astype({"month": str})
    assert months.to_numpy().tolist() == [["growing", "2023-01", 1, 1, 1], ["growing", "2023-07", 8, 3, 8]]
    assert "in 15.4% of all, up from 0.6%" in page
    assert digest_of(talk((1, 1, "#young", 0), (1, 2, "#young", 20)))[0].trends["trend"].tolist() == [""]


def positions_of(body):
    return typed_positions(pd.DataFrame({"key": ["1"], "body": [body]})).iloc[:, 1:4].to_numpy().tolist()


@pytest.mark.parametrize(
    ("body", "form"),
    [
        ("ra, dec 187.5 -0.5? No: ra, dec\t187.500 -0.510.", "typed"),
        ("**RA:** 187.500°\n**Dec:** −0.510°", "typed"),
        ("RA (J2000) = 12h30m00s, Decl. = -00°30′36″", "typed"),
        ("RA 12 30 00 and dec -00 30 36", "typed"),
        ("at 12:30:00.0-00:30:36", "typed"),
        ("| 12h 30m 00s | -00d 30' 36.0\" |", "typed"),
        ("object 4711 187.5000, -0.5100 z = 0.3", "typed"),
        ("SDSS J123000.00-003036.0", "name"),
        ("2MASS J12300000-0030360", "name"),
        ("![](https://sky.invalid/cutout?fov=0.005&ra=187.500&dec=%20-0.510&zoom=3)", "link"),
    ],
)
def test_positions_as_volunteers_write_them(body, form):
    assert positions_of(body) == [[form, pytest.approx(187.5), pytest.approx(-0.51)]]


@pytest.mark.parametrize(
    "body",
    [
        "pmRA,Dec 4.512, -0.812",
        "proper motion 0.02238, 0.02828",
        "12.5000 -0.5100",
        "187.50 -0.51",
        "extra 187.500 dec 0.510",
        "ra, dec 187.500 187.500",
        "ra, dec 25:30:00 +10:00:00",
        "seen 11:03:52.01-11:05:10.30, and 10:00:00 -12:30:00",
        "a pulse at 45.1234-60.5678 s",
        "l, b = 187.5000, -0.5100",
        "25.1234 24.5678 24.1234 23.9876",
        "ra, dec 187.500 -0.510 (B1950)",
        "RA 187.500 Dec 0.510°S",
        "RA 12h30m00s Dec 00°30′36″ south",
        "ra 187.500 dec -5.100e-01, https://sky.invalid/?ra=187.500&dec=-5.1000e-01",
        "Dec, RA: 45.1234 30.1234",
        "T90 is 45.1234-56.7891",
        "l=187.5000, -0.5100",
        "HSCJ123000-003036",
        "https://doi.invalid/187.5000-0.5100",
    ],
)
def test_what_may_be_something_else_is_no_position(body):
    assert positions_of(body) == []


def test_the_catalogue_comes_first_and_comments_must_agree(talk):
    here, near, far = "ra, dec 187.500 -0.510", "https://sky.invalid/?ra=187.501&dec=-0.510", "J100000.0+100000"
    bodies = [(1, here), (2, near), (2, here), (3, here), (3, far), (4, near), (5, "")]
    catalogue = pd.DataFrame({"key": ["1", "2"], "subject_id": ["1", "2"], "ra": [5, None], "dec": [6, None]})
    digest, page = digest_of(talk(*((subject, "a", f"#lens {body}") for subject, body in bodies)), lambda: [catalogue])
    found = digest.subjects.set_index("subject_id").sort_index()[["ra", "position_from"]].fillna(0).to_numpy().tolist()
    assert found == [[5, "catalogue"], [187.5, "typed"], [0, "comments disagree"], [187.501, "link"], [0, ""]]
    assert "1 from the catalogue, 1 typed in a comment, 1 from a link in a comment." in page


def test_a_position_that_was_cut_short_still_finds_its_known_object(talk, write):
    places = {1: "RA 12h30m00s Dec -00°30′36″", 2: "RA 12h30m00.00s Dec -00°30′36.0″"}
    path = talk(*((subject, "a", f"#lens {place}") for subject, place in places.items()))
    digest, _ = digest_of(path, known=[{"name": "lenses", "path": write("l.csv", "ra,dec\n12:30:00.9,-00:30:36.5\n")}])
    assert digest.subjects.sort_values("subject_id")["known_as"].tolist() == ["lenses: row 2 at 13.5 arcsec", ""]
    assert "slack" not in digest.positions


def test_known_objects_in_any_frame_within_their_radius(talk, write, tmp_path):
    places = {1: "359.9999 +60.0000", 2: "187.5000 -0.5100", 3: "187.5000 -0.5120", 4: "somewhere"}
    path = talk(*((subject, user, f"#lens {place}") for subject, place in places.items() for user in "ab"))
    lenses = write("lenses.csv", "name,RAJ2000,DEJ2000\nfar,0.002,60\nnear,0.0009,60\n#gone,187.5,-0.51\nlost,,\n")
    galactic = SkyCoord([187.5, 0], [-0.5101, 60], unit="deg").galactic
    Table({"GLON": galactic.l.deg, "GLAT": galactic.b.deg}).write(tmp_path / "quasars.fits")
    known = [{"name": "lenses", "path": lenses, "id": "name"}]
    digest, page = digest_of(path, known=[*known, {"name": "qso", "path": tmp_path / "quasars.fits", "radius": "1''"}])
    assert digest.subjects.sort_values("subject_id")[["known", "known_as"]].to_numpy().tolist() == [
        ["lenses;qso", "lenses: near at 1.8 arcsec;qso: row 2 at 0.2 arcsec"],
        ["qso", "qso: row 1 at 0.4 arcsec"],
        ["", ""],
        ["", ""],
    ]
    unmatched = page.partition('id="unmatched"')[2].partition("<h2")[0]
    assert re.findall(r'class="who">(\d)', unmatched) == ["3"]
    assert not digest_of(talk((1, "a", "#lens")), known=known)[0].subjects["known"].any()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,x,y\na,1,2\n", "no column gives a position: .* under known.ra and known.dec"),
        ("name,ra,dec\n", "no row has a position"),
        ("name,ra,dec\na,1,2\nb,1,95\n", "row 3: '95' is not a value of dec.* under known.ra and known.dec.$"),
    ],
)
def test_a_known_catalogue_that_would_make_subjects_look_new_is_refused(talk, write, text, message):
    with pytest.raises(InputError, match=message):
        digest_of(talk((1, "a", "#lens")), known=[{"name": "lenses", "path": write("k.csv", text)}])


@pytest.mark.parametrize(
    ("known", "message"),
    [([{"name": "a", "path": "a.csv", "radius": 5}], "has no unit"), ([{"name": "a", "path": "a.csv"}] * 2, "rename")],
)
def test_unclear_settings_are_refused(known, message):
    with pytest.raises(InputError, match=message):
        parse_config({"datasets": {"sky": {"forum": {"comments": "c.json"}, "known": known}}})


def test_links_go_to_the_subject_or_else_to_its_thread_and_text_stays_text(talk):
    path = talk(("<b>/1", "a", "#lens"), board_id=12, discussion_id=345.0)
    assert digest_of(path)[0].subjects["link"].tolist() == ["https://www.zooniverse.org/talk/12/345"]
    page = digest_of(path, link="https://talk.invalid/{subject_id}")[1]
    assert '<a href="https://talk.invalid/%3Cb%3E%2F1" rel="noreferrer">&lt;b&gt;/1</a>' in page


def test_exports_without_names_dates_or_hashtags(write):
    digest, page = digest_of(write("c.csv", "subject_id,body\n1,#lens\n2,#lens\n2,#lens?\n"))
    assert digest.subjects[["subject_id", "volunteers", "comments"]].to_numpy().tolist() == [["2", 1, 2], ["1", 1, 1]]
    assert digest.months["month"].isna().tolist() == [True] and "does not say who wrote" in page
    digest, page = digest_of(write("c.csv", "subject_id,body,created_at\n1,at 187.5000 -0.5100,2024-01-05\n"))
    assert digest.subjects.empty and digest.positions["ra"].tolist() == [187.5] and "No comment gives" in page


def test_a_vote_on_a_tag_is_a_volunteer_and_no_comment(talk, write):
    header = "taggable_id,taggable_type,tag_name,voter_login,tag_deleted\n"
    votes = write("v.csv", f"{header}1,Subject,lens,someone_else,false\n2,Subject,ring,someone_else,false\n")
    digest, _ = digest_of(talk((1, "a", "#lens")), forum={"tags": votes})
    assert digest.subjects[COUNTS].to_numpy().tolist() == [["1", "lens", 2, 0, 0, 1], ["2", "ring", 1, 0, 0, 0]]


def test_volunteers_equal_talks_own_but_for_spellings_and_denials(shared):
    folder = shared / "weird-wonderful"
    digest, _ = digest_of(folder / "comments.json", forum={"boards": "all"})
    talks = pd.read_json(folder / "tags.json").dropna(subset="taggable_id").astype({"taggable_id": int})
    talks = talks[talks["name"].isin(["asteroid", "gravitational_lens_candidate", "disturbed"])]
    expected = talks.groupby([talks["taggable_id"].astype(str), talks["name"].str.replace("_", "")])[
        "user_id"
    ].nunique()
    ours = digest.subjects.set_index(["subject_id", "tag"]).loc[expected.index]
    assert len(expected) > 300 and (ours["volunteers"] + ours["denied"] == expected).all()
    assert (digest.positions["position_from"] == "typed").sum() >= 150


def test_the_target_needs_only_a_forum_and_names_nobody(project):
    for section in ("catalogue", "images", "tags"):
        del project.dataset[section]
    assert project.run("digest").jobs == {"read_forum": 1, "write_digest": 1, "digest": 1}
    assert project.read("digest/subjects.csv")["tag"].value_counts()["compact"] == 30
    written = "".join(path.read_text() for path in [project.results / "digest.html", *project.results.glob("digest/*")])
    assert "#odd" in written and not re.search("stargazer|volunteer_|secret|Team only", written)

    project.dataset["catalogue"] = {"path": "catalogue.csv", "id": "id"}
    project.dataset["known"] = [{"name": "old", "path": "old.csv"}]
    (project.data / "old.csv").write_text(f"ra,dec\n{1001 / 7},{-1001 / 70}\n")
    project.run("digest")
    assert set(project.read("digest/subjects.csv").query("known == 'old'")["subject_id"]) == {"1001"}
