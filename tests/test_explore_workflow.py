"""The target `explore`."""

import numpy as np
import pytest
from PIL import Image

from explored import true_tag
from talktag.errors import InputError
from talktag.explorer import Explorer


def test_a_catalogue_with_only_images_is_explored_and_its_first_verdicts_change_nothing(project):
    for section in ("forum", "tags"):
        del project.dataset[section]
    project.config["encoders"]["tuned"]["image"] = project.config["encoders"]["tuned"]["fine_tune"]
    (project.data / "images/1003.png").unlink()
    Image.open(project.data / "images/1002.png").rotate(180).save(project.data / "images/1007.png")
    project.run()
    explorer = Explorer.load(project.results)
    assert len(explorer.subject_ids) == 115 and explorer.unusual()["subject_id"].iloc[-1] == "1003"
    alike = explorer.like(["1002"], count=20)["subject_id"].tolist()
    assert alike[1] == "1007" and set(map(true_tag, alike[2:])) == {"bent"}
    assert explorer.subject("1002").images["radio"].pixels().shape == (1, 32, 32)
    with pytest.raises(InputError, match="no forum"):
        explorer.search("tails")

    (project.folder / "verdicts").mkdir()
    (project.folder / "verdicts/sky.csv").write_text("subject_id,tag,verdict\n1002,bent,yes\n")
    assert set(project.run("--dry-run").jobs) == {"read_verdicts", "crossmatch", "all"}
    assert "under `tags.targets`" in project.run("train", "--dry-run", check=False).error


def test_a_forum_alone_is_explored_by_its_comments(project):
    for section in ("catalogue", "images"):
        del project.dataset[section]
    project.run("explore")
    explorer = Explorer.load(project.results)
    assert set(map(true_tag, explorer.search("curved tails swept back", 5)["subject_id"])) == {"bent"}
    assert "doublelobe" in explorer.tags and np.isnan(explorer.subject("1001").ra)
    written = " ".join(text for each in explorer.subject_ids for text in explorer.subject(each).comments)
    assert "Write to" in written and "secret" not in written and "stargazer" not in written
