"""The cost model against the vendor's published measurements on a 910B1.

    python -m tests.benchmarks.calibration [--full]

The figures are from the `add_high_performance` and `data_copy` samples of asc-devkit 9.1.0, and the kernels below order
their pipes as those samples do. A run that is scaled down has its core time multiplied up; `--full` does Add runs
1 to 4 at their real size.
"""

import argparse
from typing import NamedTuple

import numpy as np

import ascendsim as asc
from ascendsim.device.chip import Pipe

ADD_SIDE, COPY_SIDE = 8192, 12288
SLOT = 16384  # elements set aside for each tensor of the Add, whatever its tile
Event = asc.HardEvent


@asc.jit
def add_kernel(x, y, z, rows, columns, tile: asc.ConstExpr, buffers: asc.ConstExpr, by_scalar: asc.ConstExpr):
    """Each core takes whole rows, and the first cores take one more if they do not divide."""
    core, cores = asc.get_block_idx(), asc.get_block_num()
    share, extra = rows // cores, rows % cores
    first = (core * share + min(core, extra)) * columns
    length = (share + (1 if core < extra else 0)) * columns
    x_gm, y_gm, z_gm = asc.GlobalTensor(), asc.GlobalTensor(), asc.GlobalTensor()
    x_gm.set_global_buffer(x + first, length)
    y_gm.set_global_buffer(y + first, length)
    z_gm.set_global_buffer(z + first, length)
    tensors = [asc.LocalTensor(asc.half, asc.TPosition.VECCALC, 2 * SLOT * k, SLOT) for k in range(3 * buffers)]
    slots = [(k, *tensors[3 * k : 3 * k + 3]) for k in asc.static_range(buffers)]
    for flag, *_ in slots:
        asc.set_flag(Event.V_MTE2, flag)
        asc.set_flag(Event.MTE3_V, flag)
    for turn, start in enumerate(range(0, length, tile)):
        flag, x_ub, y_ub, z_ub = slots[turn % buffers]
        count = min(length - start, tile)
        asc.wait_flag(Event.V_MTE2, flag)
        asc.data_copy(x_ub, x_gm[start:], count)
        asc.data_copy(y_ub, y_gm[start:], count)
        asc.set_flag(Event.MTE2_V, flag)
        asc.wait_flag(Event.MTE2_V, flag)
        asc.wait_flag(Event.MTE3_V, flag)
        if by_scalar:
            for i in range(count):
                total = x_ub.get_value(i).cast(asc.float32) + y_ub.get_value(i).cast(asc.float32)
                z_ub.set_value(i, total.cast(asc.half))
        else:
            asc.add(z_ub, x_ub, y_ub, count)
        asc.set_flag(Event.V_MTE2, flag)
        asc.set_flag(Event.V_MTE3, flag)
        asc.wait_flag(Event.V_MTE3, flag)
        asc.data_copy(z_gm[start:], z_ub, count)
        asc.set_flag(Event.MTE3_V, flag)
    for flag, *_ in slots:
        asc.wait_flag(Event.V_MTE2, flag)
        asc.wait_flag(Event.MTE3_V, flag)


@asc.jit
def copy_kernel(x, rows: asc.ConstExpr, columns: asc.ConstExpr, tile_rows: asc.ConstExpr, tile_columns: asc.ConstExpr):
    """Each core loads `rows` rows, tile by tile, into one tensor that nothing reads."""
    x_gm = asc.GlobalTensor()
    x_gm.set_global_buffer(x + asc.get_block_idx() * rows * columns)
    x_ub = asc.LocalTensor(asc.half, asc.TPosition.VECIN, 0, tile_rows * tile_columns)
    no_padding = asc.DataCopyPadParams()
    for row in range(0, rows, tile_rows):
        for column in range(0, columns, tile_columns):
            width = min(columns - column, tile_columns)
            shape = asc.DataCopyParams(tile_rows, 2 * width, 2 * (columns - width), 0)
            asc.data_copy_pad(x_ub, x_gm[row * columns + column :], shape, no_padding)


class Estimate(NamedTuple):
    task_us: float
    busy_us: dict[Pipe, float]
    scale: float  # the real size over the simulated one


def _scaled(run, scale):
    cost = run.cost
    return Estimate(cost.launch_us + scale * cost.core_us, {p: scale * us for p, us in cost.busy_us.items()}, scale)


class AddRun(NamedTuple):
    cores: int
    tile: int
    buffers: int
    by_scalar: bool
    task_us: float
    scaled_rows: int

    def estimate(self, full=False):
        rows = ADD_SIDE if full and not self.by_scalar else self.scaled_rows
        x, z = np.ones((rows, ADD_SIDE), np.float16), np.zeros((rows, ADD_SIDE), np.float16)
        run = add_kernel[self.cores](x, x.copy(), z, rows, ADD_SIDE, self.tile, self.buffers, self.by_scalar)
        assert run.ok and (z.view(np.uint16) == np.float16(2).view(np.uint16)).all()
        return _scaled(run, ADD_SIDE / rows)


class CopyRun(NamedTuple):
    columns: int
    tile: tuple[int, int]
    task_us: float
    scaled_shape: tuple[int, int]  # for each core; the columns keep their alignment

    def estimate(self):
        rows, columns = self.scaled_shape
        with asc.simulate(faults="record"):  # the loads overwrite each other with no barrier, which is a race
            run = copy_kernel[48](np.ones((48 * rows, columns), np.float16), rows, columns, *self.tile)
        assert run.codes <= {"pipe-race"}
        return _scaled(run, COPY_SIDE * self.columns / (48 * rows * columns))


ADD_RUNS = {
    0: AddRun(1, 4096, 1, True, 1239689.1, scaled_rows=1),
    1: AddRun(1, 4096, 1, False, 6909.6, scaled_rows=64),
    2: AddRun(48, 4096, 1, False, 306.58, scaled_rows=384),
    3: AddRun(48, 16384, 1, False, 268.5, scaled_rows=768),
    4: AddRun(48, 16384, 2, False, 264.02, scaled_rows=768),
}
ADD_RUN_1_BUSY_US = {Pipe.SCALAR: 231.166, Pipe.MTE2: 6208.762, Pipe.VECTOR: 761.65, Pipe.MTE3: 2613.205}
COPY_RUNS = {
    1: CopyRun(12288, (1, 64), 564.84, scaled_shape=(1, 12288)),
    2: CopyRun(12288, (64, 64), 233.54, scaled_shape=(64, 2048)),
    3: CopyRun(12288, (64, 1024), 215.82, scaled_shape=(64, 2048)),
    4: CopyRun(12287, (64, 1024), 275.3, scaled_shape=(64, 2047)),
}
HELD_OUT = (2, 4)  # the copy runs from which no constant was set


def _row(name, published, estimated, scale):
    size = "full" if scale == 1 else f"1/{scale:.0f}"
    print(f"| {name} | {size} | {published:,.1f} | {estimated:,.1f} | {estimated / published - 1:+.1%} |")


def main():
    parser = argparse.ArgumentParser(description="Compare the cost model with the vendor's measurements.")
    parser.add_argument("--full", action="store_true", help="do Add runs 1 to 4 at their real size")
    full = parser.parse_args().full
    print("| Run | Size simulated | Published, µs | Estimate, µs | Error |\n|---|---|---|---|---|")
    for number, case in ADD_RUNS.items():
        estimate = case.estimate(full)
        _row(f"Add {number}", case.task_us, estimate.task_us, estimate.scale)
        for pipe, published in ADD_RUN_1_BUSY_US.items() if number == 1 else ():
            _row(f"Add 1, {pipe.name} pipe", published, estimate.busy_us[pipe], estimate.scale)
    for number, case in COPY_RUNS.items():
        estimate = case.estimate()
        _row(f"Copy {number}" + " (held out)" * (number in HELD_OUT), case.task_us, estimate.task_us, estimate.scale)


if __name__ == "__main__":
    main()
