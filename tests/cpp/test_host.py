"""Host code: a file's own main(), and an operator's own tiling function."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

import ascendsim as asc
from ascendsim import cpp

KERNEL = """
#include "kernel_operator.h"
using namespace AscendC;
template <typename T> __aicore__ inline void Shift(GM_ADDR x, GM_ADDR y, uint32_t each, float by) {
  GlobalTensor<T> xGm, yGm;
  xGm.SetGlobalBuffer((__gm__ T*)x + each * GetBlockIdx());
  yGm.SetGlobalBuffer((__gm__ T*)y + each * GetBlockIdx());
  LocalTensor<T> tile(TPosition::VECCALC, 0, each);
  DataCopy(tile, xGm, each);
  PipeBarrier<PIPE_ALL>();
  Adds(tile, tile, (T)by, each);
  PipeBarrier<PIPE_ALL>();
  DataCopy(yGm, tile, each);
}
"""
MAIN = """
#include <fstream>
#include <iomanip>
#include <iostream>
#include <sstream>
#include "acl/acl.h"
struct Plan { uint32_t each; float by; };
template <typename T> __global__ __aicore__ void shift(GM_ADDR x, GM_ADDR y, Plan plan) {
  Shift<T>(x, y, plan.each, plan.by);
}
int main(int argc, char** argv) {
  std::string mistake = argc > 1 ? argv[1] : "";
  std::vector<float> x(1 << 19, 1), y(64);
  std::ifstream("x.bin", std::ios::binary).read((char*)x.data(), 256);
  uint8_t *xDevice, *yDevice;
  aclrtStream stream;
  aclInit(nullptr), aclrtCreateStream(&stream);
  aclrtMalloc((void**)&xDevice, 256, ACL_MEM_MALLOC_HUGE_FIRST);
  aclrtMalloc((void**)&yDevice, 256, ACL_MEM_MALLOC_HUGE_FIRST);
  aclrtMemcpy(xDevice, 256, x.data(), mistake == "long" ? 260 : 256, ACL_MEMCPY_HOST_TO_DEVICE);
  if (mistake == "freed") aclrtFree(yDevice);
  shift<decltype(1.0f)><<<mistake == "cores" ? 5 : 2, nullptr, stream>>>(xDevice, yDevice, Plan{32, 0.5f});
  aclrtSynchronizeStream(stream);
  if (mistake == "peek") std::cout << *yDevice;
  if (mistake == "throw") y.at(64);
  if (mistake == "exit") exit(4);
  aclrtMemcpy(y.data(), 256, yDevice, 256, ACL_MEMCPY_DEVICE_TO_HOST);
  std::ofstream("y.bin", std::ios::binary).write((char*)y.data(), 256);
  std::sort(y.begin(), y.end());
  std::ostringstream text;
  text << std::fixed << std::setprecision(2) << std::setw(6) << y[63] << ' ' << std::hex << 255;
  std::cout << text.str() + " " + std::to_string(-7) << " " << std::exp(y[0]) << std::endl;
  std::printf("%s %5.1f %lu %d%%\\n", "end", y[1], sizeof(long), -3);
  return 3;
}
"""


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    (folder / "shift.asc").write_text(KERNEL + MAIN)
    np.arange(64, dtype=np.float32)[::-1].tofile(folder / "x.bin")
    return folder


def test_main_launches_prints_and_uses_files(sample, monkeypatch, capsys):
    monkeypatch.chdir(sample)
    with asc.recording() as runs:
        assert cpp.run_main(["shift.asc"]) == 3
    assert capsys.readouterr().out == " 63.50 ff -7 1.64872\nend   1.5 8 -3%\n"
    assert np.array_equal(np.fromfile("y.bin", np.float32), np.arange(64)[::-1] + 0.5)
    assert [(run.ok, run.trace.cores, list(run.trace.arrays)) for run in runs] == [(True, 2, ["x", "y"])]


@pytest.mark.parametrize(
    ("mistake", "words", "line"),
    [
        ("long", "260 bytes", "aclrtMemcpy(xDevice"),
        ("freed", "freed", "<<<mistake"),
        ("cores", "gm-out-of-bounds", "DataCopy(tile"),
        ("peek", "aclrtMemcpy", "*yDevice;"),
        ("throw", "exception", "y.at(64)"),
    ],
)
def test_a_mistake_in_main_has_its_line(sample, monkeypatch, mistake, words, line):
    monkeypatch.chdir(sample)
    with pytest.raises(asc.KernelError, match=words) as caught:
        cpp.run_main(["shift.asc", mistake])
    assert line in caught.value.finding.site.text


@pytest.mark.slow
@pytest.mark.parametrize(("mistake", "status", "words"), [("exit", 4, ""), ("cores", 1, "line 9 of shift.asc")])
def test_the_command(sample, mistake, status, words):
    command = [sys.executable, "-m", "ascendsim", "run", "shift.asc", mistake]
    done = subprocess.run(command, cwd=sample, capture_output=True, text=True)
    assert done.returncode == status and words in done.stderr and "Traceback" not in done.stderr


def test_the_kernel_of_a_file_with_main_loads_by_itself(sample):
    x, y = np.ones(32, np.float16), np.zeros(32, np.float16)
    asc.load_cpp(sample / "shift.asc")[2](x, y, {"each": 16, "by": 2})
    assert set(y) == {3}


@pytest.mark.parametrize("statement", ['fopen("written", "w");', "malloc(8);", "*x = std::exp(*x);"])
def test_a_kernel_cannot_use_the_hosts_library(cell, tmp_path, monkeypatch, statement):
    monkeypatch.chdir(tmp_path)
    kernel = cell(f";\n#include <cmath>\n__global__ void k(__gm__ float* x) {{ {statement} }}")
    with pytest.raises(asc.KernelError, match=r"host code"):
        kernel[1](np.ones(1, np.float32))
    assert not list(tmp_path.iterdir())


DEFINITION = """
namespace ops {
struct Shift : OpDef {
  explicit Shift(const char* name) : OpDef(name) {
    Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT16, ge::DT_FLOAT}).Format({ge::FORMAT_ND, ge::FORMAT_ND});
    Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT16, ge::DT_FLOAT});
    Attr("by").AttrType(OPTIONAL).Float(1.5);
    AICore().SetTiling(optiling::Tile).AddConfig("ascend910b");
  }
};
OP_ADD(Shift);
}"""
TILE = """
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"
#include "shift_tiling.h"
namespace optiling {{
static ge::graphStatus Tile(gert::TilingContext* context) {{
  platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
  const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
  if (shape.GetDimNum() != 2) return ge::GRAPH_FAILED;
  uint32_t cores = std::min<uint32_t>(platform.GetCoreNumAiv(), shape.GetDim(0)), each = shape.GetShapeSize() / cores;
  float by = *context->GetAttrs()->GetFloat(0);
  auto type = context->GetInputDesc(0)->GetDataType();
  context->SetBlockDim(cores);
  context->GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize() + 64;
  {}
  return ge::GRAPH_SUCCESS;
}}
}}"""
PROJECTS = {
    "macros": {
        "op_host/shift_tiling.h": """#include "register/tilingdata_base.h"
            namespace optiling {
            BEGIN_TILING_DATA_DEF(ShiftTiling)
            TILING_DATA_FIELD_DEF(uint16_t, each);
            TILING_DATA_FIELD_DEF(float, by);
            END_TILING_DATA_DEF;
            REGISTER_TILING_DATA_CLASS(Shift, ShiftTiling)
            }""",
        "op_host/shift.cpp": TILE.format("""ShiftTiling tiling;
            tiling.set_each(each), tiling.set_by(by);
            tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
            context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
            context->SetTilingKey(7);""")
        + DEFINITION,
        "op_kernel/shift.cpp": KERNEL
        + """extern "C" __global__ __aicore__ void shift(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
            GET_TILING_DATA(data, tiling);
            if (TILING_KEY_IS(7)) Shift<DTYPE_X>(x, y, data.each, data.by); }""",
    },
    "templates": {
        "op_kernel/shift_tiling.h": "struct ShiftTiling { uint32_t each; float by; };",
        "op_host/shift.cpp": TILE.format("""*context->GetTilingData<ShiftTiling>() = {each, by};
            context->SetTilingKey(GET_TPL_TILING_KEY(1, type));""")
        + DEFINITION,
        "op_kernel/shift.cpp": KERNEL
        + """#include "shift_tiling.h"
            template <int MODE, typename T>
            __global__ __aicore__ void shift(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
            REGISTER_TILING_DEFAULT(ShiftTiling);
            GET_TILING_DATA(data, tiling);
            if constexpr (MODE == 1) Shift<T>(x, y, data.each, data.by); }""",
    },
}


def load(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text(text)
    return asc.load_operator(folder)


@pytest.fixture(scope="module", params=PROJECTS)
def operator(request, tmp_path_factory):
    return load(tmp_path_factory.mktemp(request.param), PROJECTS[request.param])


def test_the_kernel_has_the_struct_that_the_host_was_compiled_with(tmp_path):
    files = PROJECTS["macros"]
    header = files["op_host/shift_tiling.h"]
    more = """
        #if 0
        TILING_DATA_FIELD_DEF(uint32_t, old);
        #endif
        TILING_DATA_FIELD_DEF_ARR(uint8_t, SIDES, sides); TILING_DATA_FIELD_DEF_STRUCT(Row, row);"""
    row = """enum { SIDES = 3 };
        BEGIN_TILING_DATA_DEF(Row) TILING_DATA_FIELD_DEF(bool, last); END_TILING_DATA_DEF; BEGIN"""
    changed = header.replace("each);", f"each);{more}").replace("BEGIN", row)
    x, y = np.ones((2, 3, 32), np.float16)
    run = load(tmp_path, files | {"op_host/shift_tiling.h": changed, "op_host/shift_tiling_old.h": header})(x, y)
    assert set(y.flat) == {2.5} and run.tiling.data == (32, [0, 0, 0], (False,), 1.5)


def test_an_operator_is_launched_as_its_tiling_function_says(operator):
    x, y = np.ones((3, 32), np.float16), np.zeros((3, 32), np.float16)
    run = operator(x, y)
    assert set(y.flat) == {2.5} and run.ok and run.trace.cores == 3 and run.trace.arrays["workspace"].nbytes == 64
    assert "ShiftTiling(each=32, by=1.5)" in repr(run) and "each=32" in run._repr_html_()
    x, y = np.ones((80, 8), np.float32), np.zeros((80, 8), np.float32)
    with asc.simulate(chip="910B3"):
        run = pickle.loads(pickle.dumps(operator))(x, y, by=-3)
    assert set(y.flat) == {-2} and (run.tiling.block_dim, run.tiling.data.each) == (40, 16)


def test_an_operator_refuses_what_its_host_does_not_take(operator):
    x = np.ones((3, 20), np.float16)
    with pytest.raises(TypeError, match=r"\(half, half\), \(float, float\)"):
        operator(x, x.astype(np.float32))
    with pytest.raises(ValueError, match="refused"):
        operator(x[0], x[1])
    with pytest.raises(TypeError, match="`by`"):
        operator(x, x.copy(), by="much")
    with pytest.raises(asc.KernelError, match="length-truncated") as caught:
        operator(x, x.copy())
    assert caught.value.run.tiling == operator.tiling(x, x) and caught.value.run.tiling.data.each == 20


def test_an_absent_input_has_the_type_that_goes_with_the_others(tmp_path):
    bias = 'Input("bias").ParamType(OPTIONAL).DataType({ge::DT_INT8, ge::DT_INT64}); Output('
    files = PROJECTS["templates"] | {
        "op_host/shift.cpp": TILE.format("") + DEFINITION.replace("Output(", bias),
        "op_kernel/shift.cpp": """__global__ void shift(GM_ADDR x, GM_ADDR bias, GM_ADDR y, GM_ADDR space, GM_ADDR t) {
            *(__gm__ DTYPE_Y*)y = sizeof(DTYPE_BIAS); }""",
    }
    for dtype, size in (np.float16, 1), (np.float32, 8):
        x, y = np.zeros((2, 1, 1), dtype)
        assert load(tmp_path, files)(x, None, y).ok and y[0, 0] == size


def test_a_folder_without_an_operator(tmp_path):
    with pytest.raises(ValueError, match="op_host"):
        asc.load_operator(tmp_path)


def test_a_kernel_in_arch22_finds_the_headers_beside_it(tmp_path):
    files = dict(PROJECTS["macros"])
    files["op_kernel/arch22/shift.cpp"] = files.pop("op_kernel/shift.cpp").replace(KERNEL, '#include "shift.h"\n')
    x, y = np.ones((2, 3, 32), np.float16)
    assert load(tmp_path, files | {"op_kernel/arch22/shift.h": KERNEL})(x, y).ok and set(y.flat) == {2.5}


def test_host_code_reads_whole_numbers_as_c_does(cell, capsys):
    cell(r""";
    #include <string>
    void show() {
      size_t used = 0;
      std::unordered_map<std::string, int> sizes{{"rows", std::stoi(" -12,3", &used)}};
      printf("%d %zu %d %d ", sizes["rows"], used, std::stoi("fF", nullptr, 16), atoi("1e3"));
      printf("%ld %lu %ld ", atol("9007199254740993"), std::stoul("0x20", nullptr, 0), strtol("017", nullptr, 0));
      printf("%s %ld", std::to_string(5ll).c_str(), time(0));
    }""")()
    assert capsys.readouterr().out == "-12 4 255 1 9007199254740993 32 15 5 0"


def test_a_warning_from_host_code_points_at_its_caller(cell):
    square = cell("int square(int a) { return a * a; }")
    with pytest.warns(RuntimeWarning, match="int-wrap") as caught:
        assert square(1 << 16) == 0
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.parametrize(("option", "expected"), [("-DBASE=5", 2), ("-DBASE", -2), ("-DBASE=", -3)])
def test_a_cell_takes_macros_as_a_compiler_does(option, expected):
    assert cpp.define(f"%%ascendc {option}\nint less() {{ return BASE - 3; }}", "<cell 1>", {})["less"]() == expected


def test_host_code_opens_flushes_and_seeks_as_c_does(cell, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cell(""";
    #include <cstdio>
    void show() {
      FILE* out = fopen("log.txt", "wt");
      fprintf(out, "abc"), fflush(out);
      char text[8] = {};
      FILE* in = fopen("log.txt", "rt");
      fread(text, 1, 7, in);
      printf("%s %d %d ", text, fopen("log.txt", "wx") != nullptr, fopen("new.txt", "wx") != nullptr);
      printf("%d %ld %d", fseek(in, -4, SEEK_END), ftell(in), fseek(in, -2, SEEK_END));
    }""")()
    assert capsys.readouterr().out == "abc 0 1 -1 3 0"


def test_a_file_that_is_used_against_its_mode_moves_nothing_as_in_c(cell, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cell(""";
    #include <cstdio>
    void show() {
      char text[8] = "abcdef";
      FILE* out = fopen("log.txt", "w");
      FILE* in = fopen("log.txt", "r");
      printf("%zu ", fwrite(text, 2, 3, out));
      printf("%zu %zu ", fread(text, 1, 4, out), fwrite(text, 1, 4, in));
      fprintf(stdout, "%zu %.*f", fwrite("é", 1, 2, stdout), -1, 0.5);
      fclose(stdout);
    }""")()
    assert capsys.readouterr().out == "3 0 0 é2 0.500000"
    assert (tmp_path / "log.txt").read_text() == "abcdef"


def test_host_code_sorts_small_integers(cell):
    least = cell(";\n#include <algorithm>\nint least() { int16_t v[] = {3, -1, 2}; std::sort(v, v + 3); return v[0]; }")
    assert least() == -1


def test_printf_shows_the_text_in_a_char_array(cell, capsys):
    cell('void show() { char name[] = "x.bin"; printf("%s %s", name, name + 2); }')()
    assert capsys.readouterr().out == "x.bin bin"


def test_host_code_prints_short_integers_and_reads_inf(cell, capsys):
    cell(""";
    #include <cstdio>
    #include <cstdlib>
    void show() { std::printf("%hx %hhu %hd %g", (int16_t)-1024, -1, 65535, atof("-Inf")); }""")()
    assert capsys.readouterr().out == "fc00 255 -1 -inf"


def test_a_call_of_the_op_host_api_that_we_lack_is_not_simulated(cell):
    with pytest.raises(cpp.CompileError, match="`GetAttrNum` is misspelled, or is not simulated"):
        cell(';\n#include "register/op_def_registry.h"\nint count(gert::RuntimeAttrs* of) { return of->GetAttrNum(); }')
