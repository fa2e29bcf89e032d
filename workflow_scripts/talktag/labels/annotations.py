"""One Panoptes classification as a plain record: the questions that a volunteer was offered, and what they chose."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from talktag.forum.privacy import without_addresses

# What Panoptes exports for an answer that has since been deleted from the workflow.
DELETED = "unknown answer label"
FREE_TEXT = "(free text)"
_IMAGE, _LINK = re.compile(r"!\[([^\[\]]*)\]\(([^()]*)\)"), re.compile(r"\[([^\[\]]*)\]\([^()]*\)")

# How an answer was given. `words` are a button's or typed ones: the classification does not say which.
Form = Literal["words", "typed", "button", "menu", "boxes", "things"]


class Vote(NamedTuple):
    """One person on one question."""

    task: str
    question: str
    form: Form
    answers: frozenset[str] | None  # empty for "none of these", and None if it was offered and left unanswered
    tools: frozenset[tuple[str, str]] = frozenset()  # the numbers and labels of drawing tools, where marks give both


@lru_cache(maxsize=10_000)
def plain(markdown: str) -> str:
    """A question or an answer as it reads on the page. One that is only a picture goes by that picture's text."""
    words = _IMAGE.sub(" ", markdown)
    words = (
        words
        if re.search(r"\w", words)
        else _IMAGE.sub(lambda image: image[1] or image[2].rpartition("/")[2], markdown)
    )
    words = re.sub(r"\*+|__+|`|^\s*#+ |</?\w+ ?/?>|&nbsp;", " ", _LINK.sub(r"\1", words))
    return " ".join(without_addresses(unicodedata.normalize("NFKC", words)).split())


def comparable(text: str) -> str:
    return plain(text).casefold()


def votes_in(annotations: list) -> list[Vote]:
    """A question that came up several times, in a loop or for each mark, is one vote for all that was chosen."""
    votes: dict[tuple[str, str], Vote] = {}
    for vote in _tasks(annotations):
        if (earlier := votes.get(vote[:2])) and earlier.answers is not None:
            form = "typed" if vote.form == "typed" else earlier.form
            vote = Vote(*vote[:2], form, earlier.answers.union(vote.answers or ()), earlier.tools | vote.tools)
        votes[vote[:2]] = vote
    return list(votes.values())


def _tasks(entries: list) -> Iterator[Vote]:
    for entry in entries:
        if not isinstance(entry, dict) or "task" not in entry:
            continue
        task, question, value = str(entry["task"]), plain(str(entry.get("task_label") or "")), entry.get("value")
        if "markIndex" in entry:
            yield _of_a_mark(task, question, value, entry.get("taskType"))
        elif not isinstance(value, list | dict):
            yield Vote(task, question, _form(entry), _chosen([value]) or None)
        elif parts := [part for part in (value if isinstance(value, list) else [value]) if isinstance(part, dict)]:
            yield from _parts(task, question, parts)
        else:
            yield Vote(task, question, "boxes", _chosen(list(value)))


def _form(entry: dict) -> Form:
    """Panoptes writes a text task's value before its label, and a question's after. Only a text box is left as ""."""
    keys = [key for key in entry if key in ("value", "task_label")]
    kind = str(entry.get("taskType") or entry.get("task_type") or "")
    if kind == "single":
        return "button"
    is_typed = keys == ["value", "task_label"] or entry.get("value") == "" or kind.startswith(("text", "transcription"))
    return "typed" if is_typed else "words"


def _chosen(values: list) -> frozenset[str] | None:
    chosen = frozenset(plain(str(value)) for value in values if isinstance(value, str | int | float))
    return None if chosen == {DELETED} else chosen - {"", DELETED}


def _parts(task: str, question: str, parts: list[dict]) -> Iterator[Vote]:
    """Combined tasks, menus, a survey's choices, or marks. Anything else, such as a crop, is no vote."""
    if "task" in parts[0]:
        yield from _tasks(parts)
    elif "select_label" in parts[0] or "option" in parts[0] or "label" in parts[0]:
        titles = [plain(f"{question} {menu.get('select_label') or ''}") for menu in parts]
        for place, (title, menu) in enumerate(zip(titles, parts, strict=True)):
            title = f"{title} (menu {place + 1})".strip() if titles.count(title) > 1 else title
            yield Vote(task, title, "menu", _chosen([_option(menu)]) or None)
    elif "choice" in parts[0]:
        yield Vote(task, question, "things", _chosen([part.get("choice") for part in parts]))
        for part in parts:
            for key, value in part["answers"].items() if isinstance(part.get("answers"), dict) else ():
                own = f"{task}.{part.get('choice')}.{key}"
                if isinstance(value, list):
                    yield Vote(own, "", "things", _chosen(value))
                else:
                    yield Vote(own, "", "button", _chosen([value]) or None)
    elif marks := [mark for mark in parts if _tool(mark) is not None or mark.get("tool_label")]:
        tools = {(f"tool {_tool(mark)}", plain(str(mark.get("tool_label") or ""))) for mark in marks}
        used = frozenset(label or number for number, label in tools)
        yield Vote(task, question, "things", used, frozenset(tool for tool in tools if tool[1]))
        # The older front end keeps a sub-task's answer in the mark. It gets the key that the newer one would give it.
        for mark in marks:
            for place, detail in enumerate(mark.get("details") or ()):
                if isinstance(detail, dict) and "value" in detail:
                    yield _of_a_mark(f"{task}.{_tool(mark)}.{place}", "", detail["value"], detail.get("taskType"))


def _tool(mark: dict) -> Any:
    return mark.get("toolIndex", mark.get("tool_index", mark.get("tool")))


def _option(menu: dict) -> Any:
    """A menu may let the volunteer type an option of their own."""
    value = menu.get("value", menu.get("selection"))
    if menu.get("option") is False or not (menu.get("option") or "label" in menu):
        return None if value in (None, "") else FREE_TEXT
    return menu.get("label") or value


def _of_a_mark(task: str, question: str, value: Any, kind: Any) -> Vote:
    """A sub-task's buttons are exported by their number, so words were typed."""
    if isinstance(value, str):
        return Vote(task, question, "things" if kind == "single" else "typed", _chosen([value]) or None)
    parts = value if isinstance(value, list) else [value]
    chosen = _chosen([_option(part) if isinstance(part, dict) else part for part in parts])
    return Vote(task, question, "things", chosen if chosen or value == [] else None)
