"""Small things about cells, and the one form in which notebooks are stored."""

import hashlib
from collections import Counter
from pathlib import Path

import nbformat
from nbformat import NotebookNode

ROOT = Path(__file__).resolve().parents[2]
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {
        "codemirror_mode": {"name": "ipython", "version": 3},
        "file_extension": ".py",
        "mimetype": "text/x-python",
        "name": "python",
        "pygments_lexer": "ipython3",
    },
}


class BuildError(Exception):
    """A notebook cannot be built; the message tells its writer why."""


def tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])


def tagged(notebook: NotebookNode, tag: str) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if tag in tags(cell)]


def label(cell: NotebookNode) -> str:
    first_line = cell.source.strip().partition("\n")[0]
    return f"the cell that starts {first_line[:60]!r}"


def read(path: Path) -> NotebookNode:
    return nbformat.read(path, as_version=4)


def stored_form(notebook: NotebookNode) -> str:
    """The notebook as text that depends on its cells alone: no random ids, times, versions or widget state."""
    seen: Counter[str] = Counter()
    cells = []
    for cell in notebook.cells:
        digest = hashlib.sha256(cell.source.encode("utf-8")).hexdigest()[:8]
        seen[digest] += 1
        metadata: dict[str, object] = {"tags": tags(cell)} if tags(cell) else {}
        if "starter" in tags(cell):
            metadata["jupyter"] = {"source_hidden": True}
        cells.append(nbformat.from_dict({**cell, "id": f"{digest}-{seen[digest]}", "metadata": metadata}))
    return nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata=nbformat.from_dict(METADATA))) + "\n"


def write(notebook: NotebookNode, path: Path) -> None:
    """Replace the file in one step, so that a build or a test running beside this one never reads half of it."""
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(stored_form(notebook), encoding="utf-8", newline="\n")
    partial.replace(path)
