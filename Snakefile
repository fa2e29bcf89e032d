# talktag: from a citizen-science forum to a tagger for its images. README.md has the commands.

import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

# Here and in every job, this workflow's own code must come before any installed copy: it is the code whose digest
# decides reruns. A prefix also reaches conda jobs, whose environment has no PYTHONPATH.
SCRIPTS = str(Path(workflow.snakefile).with_name("workflow_scripts"))
sys.path.insert(0, SCRIPTS)
shell.prefix("export PYTHONPATH={SCRIPTS:q}${{PYTHONPATH:+:$PYTHONPATH}}; ")


include: "rules/common.smk"
include: "rules/demo.smk"
include: "rules/audit.smk"
include: "rules/digest.smk"
include: "rules/images.smk"
include: "rules/split.smk"
include: "rules/embed.smk"
include: "rules/train.smk"
include: "rules/tables.smk"
include: "rules/tagger.smk"
include: "rules/predict.smk"
include: "rules/samples.smk"
include: "rules/explore.smk"
include: "rules/topics.smk"
include: "rules/report.smk"
include: "rules/reproduce.smk"
include: "rules/targets.smk"


rule all:
    default_target: True
    input:
        by_default(made_by(rules.audit, rules.digest, rules.tables, rules.report)),
        sample_files,
        [files for name, files in PREDICTIONS.items() if name not in PLAN.trained],
        indexes(PLAN.datasets if PLAN.demo else PLAN.unlabelled),
