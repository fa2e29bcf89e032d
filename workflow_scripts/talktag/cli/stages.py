"""A line for each stage of a run, and bars for the work in hand."""

import re
import sys
import time
from collections import Counter
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TaskID, TextColumn

from talktag.files.home import HOME
from talktag.files.progress import LINE

TITLES = {
    "demo": "Simulating the demo's data",
    "audit": "Reading and cleaning the data",
    "images": "Collecting the images",
    "split": "Splitting the subjects",
    "embed": "Encoding text and images",
    "train": "Training the models",
    "tables": "Scoring the models",
    "tagger": "Building the catalogue's model",
    "predict": "Tagging the catalogue",
    "samples": "Drawing the samples",
    "explore": "Indexing the catalogue",
    "topics": "Finding the forum's topics",
    "report": "Writing the report",
    "reproduce": "Handling the archive",
}
PLANNED = re.compile(r"(?P<rule>\w+) +(?P<jobs>\d+)\n")
JOB = re.compile(r"(?:(?:local)?rule|(?P<finished>Finished) jobid: \d+ \(Rule:) (?P<rule>\w+)[:)]\n")


class Stages(Progress):
    def __init__(self) -> None:
        sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)  # type: ignore[union-attr]
        console = Console(force_terminal=sys.stdout.isatty())
        what, left = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[left]}"))
        columns = SpinnerColumn(), what, BarColumn(20), MofNCompleteColumn(), left
        super().__init__(*columns, console=console, transient=True, disable=not console.is_interactive)
        self.began, self.jobs, self.done = time.monotonic(), Counter[str](), Counter[str]()
        self.rows: dict[str, TaskID] = {}
        self.title_of = {
            rule.partition(":")[0]: TITLES.get(script[1], script[1].capitalize())
            for path in HOME.glob("rules/*.smk")
            for rule in path.read_text(encoding="utf-8").split("\nrule ")[1:]
            if (script := re.search(r"workflow_scripts/(\w+)/", rule))
        }
        self._draw("", "Checking what has to run", 0, None)

    def say(self, line: str) -> None:
        self.console.out(line.rstrip("\n"), highlight=False)

    def follow(self, line: str) -> bool:
        """Take a line of Snakemake's stderr, and say whether it belongs in the log."""
        if (work := LINE.match(line)) and not self.disable:
            what = work["what"]
            self._draw(work["process"] + what, what, int(work["done"]), int(work["total"]), work["left"])
            return False
        if line.startswith("talktag: ") and not line.startswith("talktag: error:"):
            self.say(line)
        elif (planned := PLANNED.fullmatch(line)) and (title := self.title_of.get(planned["rule"])):
            self.jobs[title] += int(planned["jobs"])
        elif (job := JOB.fullmatch(line)) and (title := self.title_of.get(job["rule"])):
            self.done[title] += bool(job["finished"])
            self._draw("", "", 0, 0)
            self._draw(title, title, self.done[title], self.jobs[title])
            if self.done[title] == self.jobs[title]:
                self.say(f"✓ {title} ({self.jobs[title]} step{'s' * (self.jobs[title] > 1)})")
        return True

    def summary(self) -> str:
        if not self.done:
            return "Nothing to do: everything asked for is up to date."
        took = timedelta(seconds=round(time.monotonic() - self.began))
        return f"Done in {took}. Only the steps above had to run."

    def _draw(self, key: str, what: str, done: int, total: int | None, left: str = "") -> None:
        if key not in self.rows:
            self.rows[key] = self.add_task(what, total=total, left=left)
        self.update(self.rows[key], completed=done, total=total, left=left, visible=done != total)
