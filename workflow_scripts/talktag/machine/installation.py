"""Where the workflow's own files are, and the versions of the packages that results depend on."""

import platform
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

# By the name that they are imported under.
PACKAGES = {
    **{name: [name] for name in ("torch", "torchvision", "timm", "scipy", "numpy", "pandas", "astropy", "matplotlib")},
    "transformers": ["transformers", "tokenizers"],
    "spacy": ["spacy", "spacy-lookups-data"],
    "spacy_lookups_data": ["spacy-lookups-data"],
    "sklearn": ["scikit-learn"],
    "pyarrow": ["pyarrow"],
    "PIL": ["pillow"],
}

_LIBRARY = Path(__file__).parents[1]
# A checkout if there is one, because an editable install freezes the bundled copy.
HOME = _LIBRARY.parents[1] if _LIBRARY.parent.name == "workflow_scripts" else _LIBRARY / "bundle"


@cache
def version_of(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return ""


def package_versions() -> dict[str, str]:
    names = ["talktag", "snakemake", *(name for names in PACKAGES.values() for name in names)]
    return {"python": platform.python_version()} | {name: version_of(name) for name in names if version_of(name)}
