from talktag.evaluation.typesetting import to_markdown, write_typeset
from talktag.reproduce.published import compare
from talktag.settings.records import Record
from talktag.workflow.job import running

with running(Record) as job:
    for number, (table, caption) in compare(job.table("per_tag"), job.table("summary")).items():
        write_typeset(job.write, table, caption, job.output[f"table_{number}"])
        print(to_markdown(table, caption))
