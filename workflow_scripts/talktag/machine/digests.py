"""Short names for contents: of texts, of files, and of the code that computes a result.

Code counts without its comments and layout. The floors in `NEUTRAL` do not count, but for the settings' methods:
settings travel to a job as values, and the others decide only how work gets done.
"""

import ast
import hashlib
import os
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from talktag.machine.installation import PACKAGES, version_of

NEUTRAL = ("talktag.errors", "talktag.settings", "talktag.machine", "talktag.workflow")
SCRIPTS = Path(__file__).parents[2]


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def fingerprint(paths: Iterable[Path | str]) -> str:
    """Changes when a file does, even if it is replaced by an older one or its time is set back. Reads no file."""
    digest = hashlib.sha256()
    for path in paths:
        try:
            status = os.stat(path)  # noqa: PTH116 (pathlib triples the cost, for every image on every run)
            state = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        except (OSError, ValueError):
            state = "absent"
        digest.update(f"{path} {state}\n".encode(errors="replace"))
    return digest.hexdigest()[:16]


def code_digest(*modules: str) -> str:
    """Of the named modules, of all the library code that they use, and of the versions of the packages that it uses."""
    found: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        if (module := waiting.pop()) not in found:
            found[module], imported = _read(module)
            waiting += imported
    packages = {package for module in found for package in PACKAGES.get(module.partition(".")[0], ())}
    return text_digest("".join(sorted([*found.values(), *(f"{name} {version_of(name)}" for name in packages)])))[:16]


def imports_in(node: ast.AST) -> Iterator[str]:
    """Dotted names of whatever is imported, at the top or in a function, but not for type checking alone."""
    if isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif not isinstance(node, ast.expr) and getattr(getattr(node, "test", None), "id", "") != "TYPE_CHECKING":
        for child in ast.iter_child_nodes(node):
            yield from imports_in(child)


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """A module's own digest, and the names that it imports. A name that is no module of ours has neither."""
    path = SCRIPTS.joinpath(*module.split(".")).with_suffix(".py")
    if module.startswith("talktag.settings") and path.is_file():
        # A setting travels as a value, but what a method makes of it does not. Those with a _ only check it.
        classes = (each for each in ast.parse(path.read_bytes()).body if isinstance(each, ast.ClassDef))
        methods = (node for each in classes for node in each.body if isinstance(node, ast.FunctionDef))
        return text_digest("".join(ast.dump(node) for node in methods if node.name[0] != "_")), []
    if module.startswith(NEUTRAL) or not path.is_file():
        return "", []
    tree = ast.parse(path.read_bytes())
    for node in [tree, *tree.body, *(inner for outer in tree.body for inner in ast.iter_child_nodes(outer))]:
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node, clean=False):
            del node.body[0]
    names = list(imports_in(tree))
    templates = map(file_digest, sorted(path.with_name("templates").glob("*")))
    return text_digest("".join([ast.dump(tree), *templates])), names + [name.rpartition(".")[0] for name in names]
