"""CPU time and memory from 2 million simulated classifications to a consensus: python benchmarks/votes_scale.py WORK"""

import csv
import gzip
import json
import random
import resource
import subprocess
import sys
import time
from pathlib import Path

import yaml

ROWS, PEOPLE, PER_SUBJECT = 2_000_000, 50_000, 20
COLUMNS = "classification_id user_name user_id user_ip workflow_id workflow_name workflow_version created_at".split()  # noqa: SIM905


def write_export(path: Path, count: int) -> None:
    """Three questions of four answers each. One answer to the first ends the classification."""
    choose, subjects = random.Random(0), count // PER_SUBJECT

    def annotations() -> str:
        picks = [choose.randrange(4) for _ in range(3)]
        tasks = [
            {"task": f"T{n}", "task_label": f"Question {n}?", "value": f"Answer {pick}"} for n, pick in enumerate(picks)
        ]
        return json.dumps(tasks[: 1 if picks[0] == 3 else None])

    given = [annotations() for _ in range(1000)]
    with gzip.open(path, "wt", 1, newline="") if path.suffix == ".gz" else path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow([*COLUMNS, "metadata", "annotations", "subject_data", "subject_ids"])
        for row in range(count):
            person, subject = choose.randrange(PEOPLE), choose.randrange(subjects)
            who = f"{'user' if person % 10 else 'not-logged-in'}-{person}", person, f"{person:020x}"
            at = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(1.6e9 + row))
            metadata = (
                f'{{"session":"{choose.getrandbits(256):x}","live_project":true,"user_agent":"{"simulated " * 40}"}}'
            )
            data = f'{{"{subject}":{{"retired":null,"RA":"{360 * subject / subjects:.5f}","Dec":"-30.5"}}}}'
            version = f"1.{1 + row * 5 // count}"
            rows.writerow([row, *who, 1, "Simulated", version, at, metadata, choose.choice(given), data, subject])


def cpu_seconds(*command: object, folder: Path) -> float:
    """Of a command and all that it starts."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(list(map(str, command)), cwd=folder, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def audit(folder: Path, *targets: str, **dataset: object) -> float:
    (folder / "talktag.yaml").write_text(yaml.safe_dump({"datasets": {"votes": dataset}}))
    talktag = Path(sys.executable).with_name("talktag")
    return cpu_seconds(talktag, *targets, "--configfile", "talktag.yaml", "--forceall", folder=folder)


if __name__ == "__main__":
    (work := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    if not (export := work / "classifications.csv.gz").exists():
        write_export(export, ROWS)
    targets = [{"name": f"t{n}", "votes": {"task": f"T{n}", "answers": ["Answer 0"]}} for n in range(3)]
    seconds = audit(work, "results/votes/audit/consensus.csv", votes={"path": export.name}, tags={"targets": targets})
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    print(f"{ROWS:,} classifications: {seconds:.0f} s of CPU, {peak:.2f} GB")
