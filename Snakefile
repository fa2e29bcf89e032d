"""talktag: from a citizen-science forum to a tagger for its images. README.md has the commands."""

import os
import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

HOME = Path(workflow.snakefile).parent
# Here and in every job, this workflow's own code must come before any installed copy.
sys.path.insert(0, str(HOME / "workflow_scripts"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [sys.path[0], os.environ.get("PYTHONPATH")]))


include: "rules/common.smk"
include: "rules/targets.smk"
include: "rules/demo.smk"
include: "rules/audit.smk"
include: "rules/images.smk"
include: "rules/split.smk"
include: "rules/embed.smk"
include: "rules/train.smk"
include: "rules/tables.smk"
include: "rules/predict.smk"
include: "rules/topics.smk"
include: "rules/report.smk"
include: "rules/reproduce.smk"


rule all:
    default_target: True
    input:
        AUDIT,
        TABLES,
        REPORTS,
        [prediction_files(dataset) for dataset in PLAN.datasets if dataset not in PLAN.trained],
