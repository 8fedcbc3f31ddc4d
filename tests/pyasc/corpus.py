"""Reads corpus.txt: small kernels, with pyasc's verdict on each."""

import linecache
import re
import textwrap
from pathlib import Path
from typing import NamedTuple

import ascendsim as asc
from ascendsim.language.jit import Instance

OPENING = """\
@asc.jit
def kernel(x: asc.GlobalAddress, xh: asc.GlobalAddress, n, f, h, K: asc.ConstExpr[int]):
    gm = asc.GlobalTensor()
    gm.set_global_buffer(x)
    pipe = asc.TPipe()
    buf = asc.TBuf(asc.TPosition.VECCALC)
    pipe.init_buffer(buf, 4096)
    a = buf.get(asc.float32)
    b = a[256:]
    ah = buf.get(asc.half)[1024:]
    bits = buf.get(asc.uint8)[3072:]
"""
ARGUMENTS = ["ptr:float32", "ptr:float16", "int32", "float32", "float16", "const:4"]
DTYPES = {"x": asc.float32, "xh": asc.half, "n": asc.int32, "f": asc.float32, "h": asc.half}
INSTANCE = Instance({"K": 4}, DTYPES, frozenset({"x", "xh"}))
MARK = re.compile(r"# (rejected|differs|extension)(?:: (.*))?$")


class Case(NamedTuple):
    name: str
    source: str

    def kernel(self):
        """Many of these cannot run, so the instance is entered as a launch would have entered it."""
        kernel = define(self.source, f"<{self.name}>")["kernel"]
        kernel.instances.append(INSTANCE)
        return kernel

    @property
    def marks(self):
        """(line, kind, evidence) for each line that must be listed."""
        lines = enumerate(self.source.splitlines(), 1)
        return [(number, *found.groups()) for number, line in lines if (found := MARK.search(line))]


def define(source, filename):
    """Run source as a notebook runs a cell: there is no file, and linecache keeps the text."""
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    exec(compile(source, filename, "exec"), names := {"__name__": "cell"})
    return names


def read_cases():
    text = Path(__file__).with_name("corpus.txt").read_text(encoding="utf-8")
    for block in text.split("\n== ")[1:]:
        name, _, code = block.partition("\n")
        outside, _, body = code.rpartition("\n--\n")
        yield Case(name, f"import ascendsim as asc\n{outside}\n{OPENING}{textwrap.indent(body, '    ')}\n")


CASES = list(read_cases())
