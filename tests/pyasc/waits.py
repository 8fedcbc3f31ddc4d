"""Finds missing waits in the C++ that pyasc writes, without the simulator.

The simulator takes pyasc's automatic synchronisation as complete, and it is not. This reads what was really written.
Each loop is taken twice and each branch once, and a buffer counts as one piece. The scalar pipe is left out, since the
device compiler orders it with the others.
"""

import re
from collections import defaultdict, deque

PIPES = ("MTE2", "V", "MTE3")
# Who fills a queue's buffer, and who then uses it.
ENDS = {("VECIN",): ("MTE2", "V"), ("VECOUT",): ("V", "MTE3"), ("VECIN", "VECOUT"): ("MTE2", "MTE3")}
NAME = r"\bv\d+\w*"


def missing_waits(cpp):
    """The pairs of calls that touch one buffer, one of them writing, with nothing to order them; and any hang."""
    lines = iter(line.strip() for line in cpp[cpp.index("__global__") :].splitlines()[1:])
    core = Core()
    try:
        for line in unrolled(lines):
            core.run(line)
    except NeverEndsError as error:
        core.races.add(str(error))
    return sorted(core.races)


def unrolled(lines):
    """The statements up to the end of the block that is open."""
    statements = []
    for line in lines:
        if line in ("}", "};"):
            break
        if line.endswith("{") and not line.startswith("}"):
            statements += unrolled(lines) * (2 if line.startswith(("for", "while")) else 1)
        else:
            statements.append(line)
    return statements


class NeverEndsError(Exception):
    pass


def oldest(waiting, call):
    if not waiting:
        raise NeverEndsError(f"{call} waits for ever")
    return waiting.popleft()


class Core:
    def __init__(self):
        self.waited = {pipe: dict.fromkeys(PIPES, 0) for pipe in PIPES}  # for how many of each pipe's calls
        self.ends, self.free, self.queued = {}, {}, defaultdict(deque)  # by queue
        self.flags = defaultdict(deque)
        self.buffers = {}  # by tensor
        self.accesses = defaultdict(list)  # by buffer
        self.races = set()

    def signal(self, pipe):
        return dict(self.waited[pipe])

    def wait(self, pipe, signal):
        for other, calls in signal.items():
            self.waited[pipe][other] = max(self.waited[pipe][other], calls)

    def run(self, line):
        names = re.findall(NAME, line)
        if line.startswith("AscendC::TQue"):
            self.ends[names[0]] = ENDS.get(tuple(re.findall(r"VEC\w+", line)), ("V", "V"))
        elif found := re.search(r"InitBuffer\((\w+), (?:c(\d+)_i32|\w+), ", line):
            self.free[found[1]] = deque(((found[1], slot), {}) for slot in range(int(found[2] or 1)))
        elif found := re.search(r"\.(AllocTensor|EnQue|DeQue|FreeTensor)\b", line):
            self.queue_call(found[1], *names)
        elif line.startswith("AscendC::LocalTensor"):
            placed_by_hand = "TPosition" in line
            self.buffers[names[0]] = names[0] if placed_by_hand else self.buffers.get(names[1], names[1])
        elif found := re.match(r"AscendC::(Set|Wait)Flag<AscendC::HardEvent::(\w+)_(\w+)>", line):
            self.flag(*found.groups())
        elif "PIPE_ALL" in line:
            for pipe in PIPES:
                for other in PIPES:
                    self.wait(pipe, self.signal(other))
        elif (found := re.match(r"AscendC::(\w+)(?:<.*>)?\(", line)) and found[1] != "DumpTensor":
            self.instruction(found[1], names)

    def queue_call(self, call, first, second):
        queue, tensor = (second, first) if call in ("AllocTensor", "DeQue") else (first, second)
        filler, user = self.ends[queue]
        if call == "EnQue":
            self.queued[queue].append((self.buffers[tensor], self.signal(filler)))
        elif call == "FreeTensor":
            self.free[queue].append((self.buffers[tensor], self.signal(user)))
        else:
            self.buffers[tensor], signal = oldest((self.free if call == "AllocTensor" else self.queued)[queue], call)
            self.wait(filler if call == "AllocTensor" else user, signal)

    def flag(self, call, source, target):
        if {source, target} <= set(PIPES):
            if call == "Set":
                self.flags[source, target].append(self.signal(source))
            else:
                self.wait(target, oldest(self.flags[source, target], "WaitFlag"))

    def instruction(self, call, names):
        local = [name for name in names if name in self.buffers]
        pipe = "V"
        if call.startswith("DataCopy") and len(local) == 1:
            pipe = "MTE2" if local[0] == names[0] else "MTE3"
        self.waited[pipe][pipe] += 1
        for name in local:
            writes, accesses = name == names[0], self.accesses[self.buffers[name]]
            for earlier, on, number, wrote in accesses:
                if on != pipe and (writes or wrote) and number > self.waited[pipe][on]:
                    self.races.add(f"{call} on {pipe} does not wait for {earlier} on {on}")
            accesses.append((call, pipe, self.waited[pipe][pipe], writes))
