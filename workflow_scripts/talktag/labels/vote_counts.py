"""A table of counts: a row per subject and a column per answer, or a reducer's row per subject and task."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from talktag.errors import InputError, did_you_mean, sample
from talktag.files.columns import MissingColumn, find, plain_name
from talktag.files.ids import keys_of, require_ids, tidy_ids
from talktag.files.tables import column_names, read_table
from talktag.labels.consensus import Count, Tally, Turnout
from talktag.settings.sections import TargetVotes, VotesFile

BLANK = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--")
TOTAL = re.compile(r"(?i)total|classif|asked|^n$|^(n|num|number)?[ _]?(of)?[ _]?(votes|voters|volunteers)$")
TOTAL_WORDS = re.compile(r"totals?|n?classif\w*|asked|n|num|number|of|n?votes?|voters|volunteers|counts?")
NO_COUNT = re.compile(r"(?i)fraction|debiased|weight|flag|(^|[\W_])id$")
# The reducer counts under `data.None` those who left the question unanswered.
REDUCED = re.compile(r"(?i)data\.(?!(?-i:None)$|aggregation.version$|user_ids_)(.+)")
# Of the subjects, so many must have counts that add up to the total, for the answers to be those of one question.
NEARLY_ALL = 0.99
MOSTLY, DECIMAL = 0.8, r"\s*-?[\d.,]+([eE][-+]?\d+)?\s*"


@dataclass
class CountTable:
    path: Path
    subjects: pd.DataFrame
    summary: dict[str, int]
    counts: pd.DataFrame  # NaN where it is unknown
    total_of: dict[str, str]  # by column, the column that says how many people were asked
    everybody: pd.Series  # how many were asked the first question
    single_choice: list[list[str]]  # the columns of each such question
    place_of: dict[str, tuple[str, str]] = field(default_factory=dict)  # a reducer's task and answer, by column
    remarks: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)

    def _turnout(self, total: pd.Series) -> Turnout:
        asked = total.fillna(0).to_numpy(int)
        return Turnout(asked, asked, np.where(total.isna(), 0, np.maximum(asked, self.everybody.fillna(0))).astype(int))

    def answers(self) -> pd.DataFrame:
        listed = [(name, int(own.sum()), int((own > 0).sum())) for name, own in self.counts.items()]
        return pd.DataFrame(listed, columns=["answer", "votes", "subjects"])

    def tallies(self) -> Iterator[Tally]:
        """Under one total, the answers that belong to no single-choice question are taken as one more question."""
        for total in dict.fromkeys(self.total_of.values()):
            own = [name for name, its in self.total_of.items() if its == total]
            questions = [columns for columns in self.single_choice if columns[0] in own]
            questions += filter(None, [[name for name in own if not any(name in each for each in questions)]])
            for columns in questions:
                task = _stem(total) if len(questions) == 1 and _stem(total) else "/".join(columns)
                places = [self.place_of.get(name, (task, name)) for name in columns]
                votes = coo_array(self.counts[columns].fillna(0).to_numpy(int))
                turnout = self._turnout(self.counts[total].where(self.counts[columns].notna().any(axis="columns")))
                yield Tally(places[0][0], "", [answer for _, answer in places], votes, turnout)

    def proposals(self) -> Iterator[tuple[str, TargetVotes, int]]:
        for name, total in self.total_of.items():
            task, answer = self.place_of.get(name, (None, name))
            own = None if total == self.settings.get("total") else total
            wanted = TargetVotes(task=task, column=f"data.{answer}") if task else TargetVotes(column=name, total=own)
            yield answer, wanted, int(self.counts[name].sum())

    def count(self, tag: str, wanted: TargetVotes) -> Count:
        column = self._reduced(tag, wanted) if self.place_of else _column(self.path, self.counts, str(wanted.column))
        total = _column(self.path, self.counts, wanted.total) if wanted.total else self.total_of[column]
        question = next((tuple(columns) for columns in self.single_choice if column in columns), None)
        turnout = self._turnout(self.counts[total].where(self.counts[column].notna()))
        return Count(self.counts[column].fillna(0).to_numpy(int), turnout, question, frozenset([column]))

    def _reduced(self, tag: str, wanted: TargetVotes) -> str:
        answer, task = re.sub(r"(?i)^data\.", "", str(wanted.column)), (wanted.task or "").lower()
        own = {name: place for name, place in self.place_of.items() if task in ("", place[0].lower())}
        if len(found := [name for name, place in own.items() if plain_name(place[1]) == plain_name(answer)]) != 1:
            raise InputError(
                f"{self.path}, for the target {tag!r}: {'several tasks have' if found else 'no such task has'} counts"
                f" under {wanted.column!r}.{'' if found else did_you_mean(answer, own)} Give a `task` and a `column`"
                f" from among {sample(found or self.place_of, 30)}."
            )
        return found[0]


def read_counts(file: VotesFile, targets: Sequence[TargetVotes]) -> CountTable:
    assert file.id
    header = list(filter(None, map(str.strip, column_names(file.path, file.encoding))))
    named = [name for each in targets for name in (each.column, each.total) if name] + [file.total] * bool(file.total)
    if is_reduced := bool(find(header, "task") and any(map(REDUCED.fullmatch, header))):
        named = []
    # Asking for the named columns shows which line is the header.
    others = [name for name in header if plain_name(name) not in map(plain_name, map(str, [file.id, *named]))]
    rows = read_table(
        file.path, {str(name): (str(name),) for name in (file.id, *named, *others)}, others, file.encoding
    )
    if rows.empty:
        raise InputError(f"{file.path}: has no rows.")
    ids = require_ids(rows.pop(file.id), file.path)
    rows = rows[sorted(rows.columns, key=lambda name: [*(place for place, _ in find(header, name)), len(header)][0])]
    return _by_task(file, ids, rows) if is_reduced else _by_subject(file, targets, ids, rows)


def _by_subject(file: VotesFile, targets: Sequence[TargetVotes], ids: pd.Series, rows: pd.DataFrame) -> CountTable:
    path = file.path
    _require_once(path, ids, keys_of(ids))
    stated = {name for each in targets for name in (each.column, each.total) if name} | {file.total}
    numbers = {name: _counts(rows[name]) for name in rows.columns}
    remarks = []
    for name, own in numbers.items():
        # One spoilt cell must not take an answer out of the consensus unnoticed. But it may be a column of names.
        is_spoilt = (own >= 0).mean() > MOSTLY and not rows[name][own < 0].str.fullmatch(DECIMAL).all()
        if name in stated or (is_spoilt and not NO_COUNT.search(name)):
            try:
                _whole(rows[name], path)
            except InputError as error:
                if name in stated or not targets:
                    raise
                remarks.append(f"{name!r} is left out of the consensus. {error}")
    counts = pd.DataFrame({name: own for name, own in numbers.items() if own.min() >= 0}, rows.index)
    answers = {each.column: each.total for each in targets}
    totals = [name for name in counts.columns if name not in answers and (name in stated or TOTAL.search(name))]
    total_of = {}
    for name in (each for each in counts.columns if each not in totals):
        total = answers.get(name) or (name in answers and file.total) or _total_by_name(name, totals) or file.total
        if name in answers and not total:
            raise InputError(f"votes.total: name the column that says how many people were asked about {name!r}.")
        if total and len(over := ids[counts[name] > counts[total].fillna(0)]) and name in answers:
            raise InputError(
                f"{path}, row {over.index[0]}: {name!r} is more than {total!r}. Fill that in, or name the"
                " right `total`."
            )
        if total and (name in answers or not (len(over) or NO_COUNT.search(name))):
            total_of[name] = total
            # Tables that never write a zero, such as pivot tables, leave its cell empty. Elsewhere that is "not asked".
            counts[name] = counts[name] if (counts[name] == 0).any() else counts[name].fillna(0)
    if not total_of:
        raise InputError(
            f"{path}: cannot tell which column says how many people were asked. It has counts under "
            f"{sample(counts, 30) or 'no column'}. Call that one `total`, or name it as votes.total."
        )
    used = list(dict.fromkeys(total_of.values()))
    single_choice = [
        columns
        for total in used
        for columns in _adding_up(counts[[name for name in total_of if total_of[name] == total]], counts[total])
    ]
    first = file.total or max(used, key=lambda total: counts[total].sum())
    subjects, summary = ids.to_frame("subject_id"), {"subjects": len(ids)}
    return CountTable(
        path, subjects, summary, counts, total_of, counts[first], single_choice, {}, remarks, {"total": first}
    )


def _by_task(file: VotesFile, ids: pd.Series, rows: pd.DataFrame) -> CountTable:
    """What `panoptes_aggregation` reduces questions to. A task's total is the sum of its counts."""
    path, kept = file.path, pd.Series(True, rows.index)
    own = {plain_name(str(name)): cells.str.strip() for name, cells in rows.items()}
    if "reducer" in own and not (kept := own["reducer"].str.lower() == "question_reducer").any():
        raise InputError(f"{path}: holds no output of question_reducer. Give that, or the classification export.")
    if "workflowid" in own:
        workflows = tidy_ids(own["workflowid"], path)
        if (file.workflow or workflows[kept].min()) != workflows[kept].max() and file.workflow not in set(
            workflows[kept]
        ):
            raise InputError(f"votes.workflow: {path} holds the workflows {sample(workflows.unique())}. Name one.")
        kept &= workflows == (file.workflow or workflows[kept].min())
    ids, tasks, keys = ids[kept], own["task"][kept], keys_of(ids[kept])
    _require_once(path, ids, keys + " " + tasks)
    columns = [name for name in rows.columns if REDUCED.fullmatch(name) and _counts(rows[name][kept]).notna().any()]
    numbers = pd.DataFrame({name: _whole(rows[name][kept], path) for name in columns}, keys.index).set_axis(keys)
    counts, total_of, place_of = dict[str, pd.Series](), dict[str, str](), dict[str, tuple[str, str]]()
    for task, table in numbers.groupby(tasks.to_numpy(), sort=False):
        table = table.dropna(axis="columns", how="all").reindex(keys.unique()).fillna(0)
        counts[total := f"{task} total"] = table.sum(axis="columns")
        for name in table.columns:
            counts[column := f"{task} {name}"] = table[name]
            total_of[column], place_of[column] = total, (str(task), name.partition(".")[2])
    if not (totals := list(dict.fromkeys(total_of.values()))):
        raise InputError(f"{path}: has no counts under its `data.` columns. Give the classification export instead.")
    # The reducer writes the workflow's first task first, and every subject has it.
    everybody = counts[max(totals, key=lambda total: (counts[total] > 0).sum())]
    single_choice = [[name for name in total_of if total_of[name] == total] for total in totals]
    subjects = ids[~keys.duplicated()].to_frame("subject_id")
    summary = {"left out, rows of other workflows or reducers": int((~kept).sum()), "subjects": len(subjects)}
    return CountTable(path, subjects, summary, pd.DataFrame(counts), total_of, everybody, single_choice, place_of)


def _column(path: Path, counts: pd.DataFrame, name: str) -> str:
    if not (found := find(header := list(counts.columns), name)):
        raise MissingColumn(path, [name], header)
    return header[found[0].place]


def _require_once(path: Path, ids: pd.Series, keys: pd.Series) -> None:
    if len(again := ids[keys.duplicated()]):
        raise InputError(f"{path}, row {again.index[0]}: subject {again.iloc[0]!r} is there twice. Give each one row.")


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())


def _stem(total: str) -> str:
    """The question that a total is named after: `bar` for `bar_total-votes`."""
    return "-".join(word for word in _words(total) if not TOTAL_WORDS.fullmatch(word))


def _total_by_name(column: str, totals: Sequence[str]) -> str | None:
    """The total that is named after most of the column's name, if there is one such."""
    fits = {total: len(stem) for total in totals if (stem := set(_words(_stem(total)))) <= set(_words(column))}
    best = [total for total, size in fits.items() if size == max(fits.values())]
    return best[0] if len(best) == 1 else totals[0] if len(totals) == 1 else None


def _adding_up(counts: pd.DataFrame, total: pd.Series) -> Iterator[list[str]]:
    """The sets of columns that add up to the total, as the answers of a single-choice question do."""
    from scipy.optimize import nnls

    counts, total = counts[total > 0].fillna(0), total[total > 0]
    while counts.shape[1] > 1 and len(counts) > 1:
        step = 1 + len(counts) // 5000
        parts = counts.columns[nnls(counts.to_numpy()[::step], total.to_numpy()[::step])[0] > 0.5]
        if (counts[parts].sum(axis="columns") == total).mean() < NEARLY_ALL:
            return
        if len(parts) > 1:
            yield list(parts)
        counts = counts.drop(columns=parts)


def _whole(cells: pd.Series, path: Path) -> pd.Series:
    if len(wrong := cells[(numbers := _counts(cells)) < 0]):
        raise InputError(
            f"{path}, row {wrong.index[0]}: {wrong.iloc[0][:40]!r} under {cells.name!r} is not a number of votes."
            " Give counts, not shares, and without decimals or a thousands separator."
        )
    if numbers.isna().all():
        raise InputError(f"{path}: has no counts under {cells.name!r}. Fill them in, or name another column.")
    return numbers


def _counts(cells: pd.Series) -> pd.Series:
    """NaN where empty, and -1 where it is no count. `1,200` is 1200, unless all cells may have three decimals."""
    texts = (cells if cells.str.isascii().all() else cells.str.normalize("NFKC")).str.strip()
    texts = texts.str.replace(r"[.,]00?$", "", regex=True)
    mark = "[ '’" + (".,]" if texts.str.fullmatch("[0-9]+").any() else "]")
    texts = texts.mask(
        texts.str.fullmatch(f"[1-9][0-9]{{0,2}}({mark}[0-9]{{3}})+"), texts.str.replace(mark, "", regex=True)
    )
    numbers = pd.to_numeric(texts.where(texts.str.fullmatch(r"[0-9]{1,9}|[0-9](\.[0-9]+)?[eE]\+0?[0-8]"), "-1"))
    return numbers.round(6).where(numbers.round(6) % 1 == 0, -1).mask(texts.str.lower().isin(BLANK))
