"""Notebooks as different programs save them."""

import json
import tracemalloc

import nbformat
import pytest

from ascendsim.grading.notebook import UnreadableError, analyse, names_behind, read_cells
from tests.classroom.making import Markdown, as_bytes, notebook

SOURCES = ["# 尾块\nimport math", "def f(n):\n    return n"]
TEXT = notebook(*SOURCES)


def exported(**metadata):
    """Colab and VS Code add metadata and cell ids, and other programs join a cell's lines."""
    cells = [{"cell_type": "code", "id": "same", "metadata": metadata, "source": source} for source in SOURCES]
    return json.dumps({"metadata": metadata, "cells": [{"cell_type": "markdown", "source": "Let x = 1."}, *cells]})


SAVED = {
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "gbk": TEXT.encode("gbk"),
    "crlf": json.dumps(json.loads(TEXT), indent=1).replace("\n", "\r\n").replace("\\n", "\\r\\n"),
    "nbformat 3": nbformat.writes(nbformat.reads(TEXT, 4), version=3),
    "damaged cell types": TEXT.replace('"code"', '"Code "', 1).replace('"cell_type": "code", ', ""),
    "colab": exported(colab={"provenance": []}),
    "vs code": exported(vscode={"languageId": "python"}),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_cells(tmp_path, form):
    (tmp_path / "x.ipynb").write_bytes(as_bytes(SAVED[form]))
    assert [cell.source for cell in read_cells(tmp_path / "x.ipynb")] == SOURCES


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "is empty"),
        (TEXT[:100], "cut short"),
        (b"%PDF-1.7\n\xff\xfe\x00", "is not a notebook"),
        ('{"name": 1}', "not a notebook"),
        ('{"cells": [3]}', "not a notebook"),
        ('{"cells": [{"cell_type": "code", "source": [1]}]}', "not a notebook"),
        pytest.param('{"cells": ' + "[" * 100_000, "not a notebook|cut short", id="deep"),
        pytest.param(notebook("#" * 1_000_001), "characters of code", id="long"),
        pytest.param('{"cells": [' + "{}," * 10_001 + "3]}", "over 10,000 cells", id="read no further"),
        pytest.param('{"cells": [{"outputs": [{"text": "' + "x" * 11 * 2**20, "cut short", id="cut in an output"),
        pytest.param(notebook(Markdown("x" * 11 * 2**20)), "10 MB without outputs", id="long text"),
    ],
)
def test_unreadable_files_say_why(tmp_path, content, complaint):
    (tmp_path / "x.ipynb").write_bytes(as_bytes(content))
    with pytest.raises(UnreadableError, match=complaint):
        read_cells(tmp_path / "x.ipynb")


@pytest.mark.parametrize(
    ("source", "defines"),
    [
        ("%%time\ndef f(): pass", "f"),
        ("%matplotlib inline\n!pip install x\nf = 1\nf?", "f"),
        ("pip install x\nf = 1", "f"),
        ("%time f = 1", "f"),
        ("%%writefile x.py\nf = 1", ""),
        ("  f = 1\n  g = 2", "f g"),
        ("if True:\n    f, g = 1, 2", "f g"),
        ("from math import exp as f\ng = [h for h in ()]", "f g"),
        ("f = {key: {item for item in key} for key in ()}", "f"),
        ("def f(:\n    local = 1", "f"),
        ("check('f', f)", ""),
        pytest.param("f = " + "(" * 5000, "f", id="deep"),
        pytest.param("#\n\n  " * 3000 + "\nf = 1", "f", id="many comments"),
    ],
)
def test_what_a_cell_defines(source, defines):
    assert analyse(source).defines == set(defines.split())


def test_dependencies_pass_through_cells_and_leave_out_local_names():
    cells = [analyse(source) for source in ("A = 1", "def g(x): return A + x", "def f(y): return g(y)", "x = y = B")]
    assert names_behind(["f"], cells) == {"f", "g", "A"}


def test_comments_and_layout_do_not_change_a_cell():
    assert analyse("f = ( 1 )  # mine\n").shape == analyse("f = 1").shape != analyse("f = 2").shape


def test_a_cell_that_every_student_has_is_analysed_once():
    assert analyse("shared = 1") is analyse("shared = 1")


def test_large_outputs_are_dropped_before_they_are_parsed(tmp_path):
    document = json.loads(TEXT)
    document["cells"][0]["outputs"] = [{"data": {"text/plain": ['😀 "outputs": [ \\', "]}"] * 200_000}}]
    document["cells"][1]["source"] = quoted = 'f = {"outputs": [1]}'
    path = tmp_path / "x.ipynb"
    path.write_text(json.dumps(document, ensure_ascii=False), encoding="utf-8")
    read_cells(path)  # so that nothing is imported below
    tracemalloc.start()
    try:
        assert [cell.source for cell in read_cells(path)] == [SOURCES[0], quoted]
        assert tracemalloc.get_traced_memory()[1] < 1.5 * path.stat().st_size
    finally:
        tracemalloc.stop()


def test_a_file_of_countless_outputs_is_refused_in_little_memory(tmp_path):
    path = tmp_path / "x.ipynb"
    path.write_bytes(b'{"cells": [' + b'{"outputs": []},' * 1_000_000 + b"{}]}")
    tracemalloc.start()
    try:
        with pytest.raises(UnreadableError, match="10 MB without outputs"):
            read_cells(path)
        assert tracemalloc.get_traced_memory()[1] < 4 * path.stat().st_size
    finally:
        tracemalloc.stop()


def test_a_cell_with_hundreds_of_magics_still_runs():
    magics = "!pip install \\\n  x\n%cd ..\nfiles = !ls\n" * 200
    variables = {}
    exec(analyse(magics + "if True:\n    !ls\nf = (7\n  % 4\n  != 2)").source, variables)
    assert variables["f"] is True


def test_the_search_for_code_in_text_has_an_end_and_pictures_do_not_count(tmp_path):
    pictures = [Markdown(f"![](data:image/png;base64,{'A' * 50_000})")] * 30
    data = [Markdown(f"f{n} = '{'A' * 40_000}'") for n in range(30)]
    (tmp_path / "x.ipynb").write_bytes(as_bytes([*pictures, *data, "last = 1"]))
    names = [name for cell in read_cells(tmp_path / "x.ipynb") for name in cell.defines]
    assert names == [*(f"f{n}" for n in range(25)), "last"]
