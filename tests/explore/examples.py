"""The examples of docs/explorers.md, which the tests use as their kernels."""

import ast
import linecache
import re
from pathlib import Path
from xml.etree import ElementTree

PAGE = Path(__file__).parents[2] / "docs" / "explorers.md"
*CELLS, FROM_CODE = re.findall(r"```python\n(.*?)\n```", PAGE.read_text(encoding="utf-8"), re.DOTALL)


def run_cell(source, namespace):
    """Run it as a notebook would, and return the value of its last line."""
    name = f"<cell {hash(source)}>"
    linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    *body, last = ast.parse(source).body
    exec(compile(ast.Module(body, []), name, "exec"), namespace)
    return eval(compile(ast.Expression(last.value), name, "eval"), namespace)


def words_in(explorer):
    """All text of the picture, read back by an XML parser."""
    return [each.text or "" for each in ElementTree.fromstring(explorer.svg()).findall(".//{*}text")]
