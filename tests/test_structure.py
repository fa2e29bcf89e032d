"""What docs/architecture.md says of the code."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest
import yaml

from projects import CHECKOUT
from talktag.machine.digests import imports_in
from talktag.model.description import LearnerEntry
from talktag.settings.training import TunedTraining
from talktag.training.recipes import Available, tuned
from talktag.workflow.config import parse_config

SCRIPTS = CHECKOUT / "workflow_scripts"
FLOORS = re.findall(
    r"^\| `(\w+)(?:/|\.py)` \|", (CHECKOUT / "docs/architecture.md").read_text().partition("## Floors")[2], re.M
)
RULES = {path.stem: path.read_text() for path in CHECKOUT.glob("rules/*.smk")}
PACKAGE_OF = {"PIL": "pillow", "sklearn": "scikit-learn", "scipy": "scikit-learn", "torch": "pytorch", "yaml": "pyyaml"}


def test_each_floor_imports_only_from_those_above_it():
    library = SCRIPTS / "talktag"
    assert sorted(FLOORS) == sorted(path.stem for path in library.glob("[a-z]*") if path.suffix != ".typed")
    for path in library.glob("[a-z]*/**/*.py"):
        above = FLOORS[: 1 + FLOORS.index(path.relative_to(library).parts[0])]
        assert set(re.findall(r"(?:from|import) talktag\.(\w+)", path.read_text())) <= set(above), path


def test_there_is_no_import_cycle_even_inside_a_function():
    paths = {
        ".".join(path.relative_to(SCRIPTS).with_suffix("").parts): path for path in SCRIPTS.glob("talktag/**/*.py")
    }
    graph = {}
    for module, path in paths.items():
        names = set(imports_in(ast.parse(path.read_text())))
        graph[module] = (names | {name.rpartition(".")[0] for name in names}) & paths.keys()
    assert "talktag.training.fusion" in graph["talktag.training.method"]
    TopologicalSorter(graph).prepare()


def test_every_training_setting_reaches_its_learner_and_a_saved_model():
    given = dict.fromkeys(TunedTraining.model_fields, 3)
    (network, *_) = tuned(
        parse_config({"training": {"tuned": given}}), Available(False, {"a": "sky"})
    ).networks.values()
    assert LearnerEntry.of(network).restored().model_dump(include=set(given)) == given


def test_each_script_is_in_the_folder_of_its_rule_file():
    used = {
        (stage, *script)
        for stage, text in RULES.items()
        for script in re.findall(r"workflow_scripts/(\w+)/(\w+)", text)
    }
    scripts = (path for path in SCRIPTS.glob("*/*.py") if path.parent.name != "talktag")
    assert used == {(path.parent.name, path.parent.name, path.stem) for path in scripts}


def test_the_rules_import_no_heavy_library():
    imports = re.findall(r"^from talktag.*", "".join(RULES.values()), re.M)
    code = "\n".join([*imports, "import sys", "print(*sys.modules)"])
    loaded = set(subprocess.check_output([sys.executable, "-c", code], cwd=SCRIPTS, text=True).split())
    assert "talktag.training.recipes" in loaded and not loaded & {
        "pandas",
        "torch",
        "sklearn",
        "scipy.optimize",
        "astropy",
    }


def packages_imported(path, seen):
    """At the top of a file, and of the library's files that it imports there."""
    if path in seen or not path.is_file():
        return
    seen.add(path)
    for node in ast.parse(path.read_text()).body:
        for name in imports_in(node) if isinstance(node, ast.Import | ast.ImportFrom) else ():
            top, base = name.split(".")[0], SCRIPTS.joinpath(*name.split("."))
            if top == "talktag":
                for file in (base.with_suffix(".py"), base.parent.with_suffix(".py")):
                    yield from packages_imported(file, seen)
            elif top not in sys.stdlib_module_names:
                yield PACKAGE_OF.get(top, top.replace("_", "-").lower())


@pytest.mark.parametrize("environment", ["tables", "models"])
def test_an_environment_has_what_its_scripts_import(environment):
    """A conda job also sees the host's packages, so running one would not show what its environment lacks."""
    listed = yaml.safe_load((CHECKOUT / f"envs/{environment}.yaml").read_bytes())["dependencies"]
    uses = re.findall(r"conda:\s+(\w+)_ENV.*?workflow_scripts/([\w/.]+)", "".join(RULES.values()), re.DOTALL)
    imported = {
        each
        for name, script in uses
        if name.lower() == environment
        for each in packages_imported(SCRIPTS / script, set())
    }
    assert "pandas" in imported and imported <= {line.split()[0].removesuffix("-base") for line in listed}
