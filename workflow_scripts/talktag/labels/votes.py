"""Labels from the project's classifications: each is the share of those asked who said yes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from talktag.errors import InputError
from talktag.labels.source import LabelSource, Reading
from talktag.settings.sections import TargetVotes, VotesFile

if TYPE_CHECKING:
    from talktag.labels.consensus import Counted

# A JSON list of groups of targets. Of each group, at most one is true of a subject.
EXCLUSIVE = "results/{dataset}/work/exclusive.json"


class Votes(VotesFile, LabelSource):
    name, rank, positive_only = "votes", 1, False

    def counted(self, targets: Mapping[str, TargetVotes]) -> "Counted":
        from talktag.labels.classifications import read_export
        from talktag.labels.vote_counts import read_counts

        for tag, wanted in targets.items():
            if bool(wanted.column) != bool(self.id):
                raise InputError(
                    f"tags.targets: the votes of {tag!r} do not suit {self.path}. A table of counts takes `votes.id` "
                    "and a target's `column`; an export takes no `votes.id`, and a target's `task` and `answers`."
                )
        return (read_counts if self.id else read_export)(self, list(targets.values()))

    def read(self, targets: Mapping[str, TargetVotes]) -> Reading:
        import pandas as pd

        from talktag.labels.consensus import consensus, exclusive_groups, labels, shares
        from talktag.labels.matrix import MAJORITY

        counted = self.counted(targets)
        ids, counts = counted.subjects["subject_id"], {tag: counted.count(tag, each) for tag, each in targets.items()}
        groups = exclusive_groups(counts, self.exclusive)
        votes = [pd.DataFrame({"subject_id": "", "tag": "", "yes": 0, "total": 0}, index=[])]
        rows = [pd.DataFrame({"subject_id": "", "key": "", "raw": "", "value": 0.0, "weight": 0.0, "group": ""}, [])]
        remarks = [*counted.remarks, *(doubt for count in counts.values() for doubt in count.doubts)]
        for tag, count in counts.items():
            own = pd.DataFrame({"subject_id": ids, "tag": tag, "yes": count.yes, "total": count.turnout.total})
            votes.append(own[own["total"] > 0])
            group = next((group[0] for group in groups if tag in group), "")
            rows.append(labels(ids, tag, count, targets[tag].branch).assign(group=group))
            if lost := (shares(count, False)[0] >= MAJORITY).sum() - (rows[-1]["value"] >= MAJORITY).sum():
                remarks.append(f"{tag!r} is not true of {lost:,} subjects, as fewer than half reached its question.")
        remarks += [f"A subject is at most one of {', '.join(map(repr, group))}." for group in groups]
        audit = {
            "votes": pd.concat(votes, ignore_index=True),
            "answers": counted.answers(),
            "consensus": consensus(counted),
            "summary": pd.DataFrame(counted.summary.items(), columns=["what", "count"]),
        }
        summary = "; ".join(f"{what}: {count:,}" for what, count in counted.summary.items() if count)
        remark = f"Votes ({summary}). audit/consensus.csv has each subject's leading answers."
        return Reading(pd.concat(rows, ignore_index=True), audit, [remark, *remarks], groups)
