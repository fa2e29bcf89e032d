"""A conda job also sees the host's packages, so running one would not show what its environment lacks."""

import re
import sys

import pytest
import yaml

from projects import CHECKOUT

SCRIPTS = CHECKOUT / "workflow_scripts"
RULES = "".join(path.read_text() for path in sorted(CHECKOUT.glob("rules/*.smk")))
USES = re.findall(r"conda:\s+(\w+)_ENV.*?workflow_scripts/(\w+)", RULES, re.DOTALL)
PACKAGE_OF = {"PIL": "pillow", "sklearn": "scikit-learn", "scipy": "scikit-learn", "torch": "pytorch", "yaml": "pyyaml"}


def packages_imported(path, seen):
    """At the top of a file, and of the library's files that it imports there."""
    if path in seen or not path.is_file():
        return
    seen.add(path)
    for module, names in re.findall(r"^(?:from|import) ([\w.]+)(?: import (.*))?", path.read_text(), re.MULTILINE):
        top, base = module.split(".")[0], SCRIPTS.joinpath(*module.split("."))
        if top in ("talktag", "snakemake_job"):
            for file in (base.with_suffix(".py"), *(base / f"{name}.py" for name in names.split(", "))):
                yield from packages_imported(file, seen)
        elif top not in sys.stdlib_module_names:
            yield PACKAGE_OF.get(top, top.replace("_", "-"))


@pytest.mark.parametrize("environment", ["tables", "models"])
def test_an_environment_has_what_its_scripts_import(environment):
    listed = yaml.safe_load((CHECKOUT / f"envs/{environment}.yaml").read_bytes())["dependencies"]
    scripts = [SCRIPTS / f"{script}.py" for name, script in USES if name.lower() == environment]
    imported = {package for script in scripts for package in packages_imported(script, set())}
    assert "pandas" in imported and imported <= {line.split()[0].removesuffix("-base") for line in listed}
