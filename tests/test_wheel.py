import os
import re
import subprocess
import sys
import zipfile
from importlib.metadata import Distribution

from projects import CHECKOUT


def test_the_wheel_audits_outside_the_checkout_with_its_own_files(project, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", site], cwd=CHECKOUT, check=True)
    with zipfile.ZipFile(next(site.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    (entry,) = Distribution.at(next(site.glob("*.dist-info"))).entry_points.select(name="talktag")
    environment = os.environ | project.warm
    environment["PYTHONPATH"] += f"{os.pathsep}{site}"
    environment["BEFORE_EACH_SCRIPT"] = "import talktag; print('job:', talktag.__file__)"
    project.command()
    command = [sys.executable, "-c", f"import {entry.module} as cli; print(cli.__file__); cli.{entry.attr}()"]
    output = subprocess.check_output(
        [*command, "audit", "--configfile", "settings.yaml"], cwd=project.folder, env=environment, text=True
    )

    bundle = site / "talktag/bundle"
    packed, written = ((root / "talktag/review/static").iterdir() for root in (site, CHECKOUT / "workflow_scripts"))
    assert {path.name for path in packed} == {path.name for path in written}
    assert output.startswith(f"{site}/talktag/cli/")
    assert set(re.findall("job: (.*?__init__.py)", output)) == {f"{bundle}/workflow_scripts/talktag/__init__.py"}
    assert f"Snakefile: {bundle}/Snakefile" in next(project.folder.glob("logs/runs/*")).read_text()
    assert {"double", "compact", "bent"} <= set(project.read("audit/tags.csv")["target"])
    for needed in ("profiles/slurm/config.yaml", "envs/models.yaml", "workflow_scripts/talktag/report/templates"):
        assert (bundle / needed).exists()
