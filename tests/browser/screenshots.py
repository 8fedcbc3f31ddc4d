"""Open a copy of a notebook in JupyterLab, run all its cells, and save screenshots from top to bottom.

python -m tests.browser.screenshots NOTEBOOK OUTDIR [--dark] [--no-run]
"""

import argparse
import shutil
from pathlib import Path

from tests.browser.lab import jupyter_lab

SCROLL = """top => {
    const panel = document.querySelector('.jp-NotebookPanel .jp-WindowedPanel-outer');
    const last = [...panel.querySelectorAll('.jp-Cell')].pop();
    panel.scrollTop = top;
    return [panel.clientHeight, last.getBoundingClientRect().bottom <= panel.getBoundingClientRect().bottom];
}"""
OVERLAP = 60


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("notebook", type=Path)
    parser.add_argument("outdir", type=Path)
    parser.add_argument("--dark", action="store_true", help="use the dark theme")
    parser.add_argument("--no-run", action="store_true", help="show the stored outputs, as on first opening")
    parser.add_argument("--height", type=int, default=1600, help="of each screenshot, in pixels")
    options = parser.parse_args()
    if not options.notebook.is_file():
        parser.error(f"there is no notebook {options.notebook}")
    options.outdir.mkdir(parents=True, exist_ok=True)
    with jupyter_lab() as lab:
        shutil.copy(options.notebook, lab.root)
        notebook = lab.open(options.notebook.name, height=options.height)
        if options.dark:
            notebook.use_theme("Dark")
        if not options.no_run:
            notebook.run_all()
        top, number, at_end = 0, 0, False
        while not at_end:
            notebook.page.wait_for_timeout(500)
            height, at_end = notebook.page.evaluate(SCROLL, top)
            notebook.page.wait_for_timeout(300)
            top, number = top + height - OVERLAP, number + 1
            path = options.outdir / f"{options.notebook.stem}-{number:02}.png"
            notebook.page.screenshot(path=path)
            print(path)
        notebook.close()


if __name__ == "__main__":
    main()
