"""Find the hot loops in the flows that count.py recorded, and model their cycles with llvm-mca.

A flow is split into cycles, heaviest first. Each is one path round a loop, as it really ran; an
outer loop's path holds one pass through its inner loops. The model is of the pipeline alone: it
knows no cache miss and no mispredicted branch. Its cycles are not times.
"""

from __future__ import annotations

import argparse
import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

CPUS = {  # that can run each tier; the N1 stands in for the Cortex-A76, which has no model
    "armv8.0": ("cortex-a53", "cortex-a55", "neoverse-n1"),
    "armv8.2": ("cortex-a55", "neoverse-n1"),
}
ITERATIONS = 50
MODELLED = 0.99  # of our modules' instructions; the rest are priced at the average of these
OUTSIDE = -1  # stands for every block that is not in our modules: Python, NumPy and libc


class Instruction(NamedTuple):
    """One line of a disassembly."""

    offset: int  # in its file
    function: str
    encoding: str
    text: str


class Loop(NamedTuple):
    """The addresses of one path round a loop, and how many times it was taken."""

    addresses: list[int]
    times: int

    @property
    def instructions(self) -> int:
        """All that it executed."""
        return len(self.addresses) * self.times


def _output(*command: str | Path, stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def disassemble(binary: Path) -> Iterator[Instruction]:
    """Yield each instruction of a module or an object file."""
    function = ""
    for line in _output("llvm-objdump-19", "-d", binary).splitlines():
        if heading := re.fullmatch(r"\w+ <(.+)>:", line):
            function = heading[1]
        elif code := re.match(r" *(\w+): (\w{8})\s+(.*?)\s*(?://.*| <.*)?$", line):
            yield Instruction(int(code[1], 16), function, code[2], code[3].replace("\t", " "))


def find_loops(edges: Sequence[str], code: dict[int, Instruction]) -> list[Loop]:
    """Split a flow into cycles, which between them account for all its instructions in `code`."""
    flow: dict[int, Counter[int]] = defaultdict(Counter)
    lengths = {}
    for edge in edges:
        address, length, successor, times = map(int, edge.split())
        source, target = (a if a in code else OUTSIDE for a in (address, successor))
        lengths[source] = 0 if source == OUTSIDE else length
        if (source, target) != (OUTSIDE, OUTSIDE):
            flow[source][target] += times

    loops = []
    while flow:
        block, path = max(flow, key=lambda block: max(flow[block].values())), list[int]()
        while block not in path:
            path.append(block)
            block = flow[block].most_common(1)[0][0]
        cycle = path[path.index(block) :]
        steps = list(zip(cycle, cycle[1:] + cycle[:1]))
        times = min(flow[source][target] for source, target in steps)
        for source, target in steps:
            flow[source] -= Counter({target: times})
            if not flow[source]:
                del flow[source]
        loops.append(Loop([block + 4 * k for block in cycle for k in range(lengths[block])], times))
    return sorted(loops, key=lambda loop: -loop.instructions)


def model(bodies: Sequence[Sequence[str]], cpu: str) -> list[float]:
    """Return llvm-mca's cycles for one iteration of each body."""
    regions = "".join(
        "# LLVM-MCA-BEGIN\n" + "\n".join(body) + "\n# LLVM-MCA-END\n" for body in bodies
    )
    report = _output(
        "llvm-mca-19",
        *("-mtriple=aarch64", f"-mcpu={cpu}", f"-iterations={ITERATIONS}", "-call-latency=1"),
        *("-instruction-info=false", "-resource-pressure=false"),
        stdin="target:\n" + re.sub(r"(?<= )0x\w+$", "target", regions, flags=re.MULTILINE),
    )
    return [int(total) / ITERATIONS for total in re.findall(r"Total Cycles: +(\d+)", report)]


def function_of(loop: Loop, code: dict[int, Instruction], functions: dict[str, str]) -> str:
    """Name a loop of a stripped module, by finding its code in the object files."""
    start = min(loop.addresses)
    for length in (256, 128, 64, 32, 16):  # the longest match: linking has changed any calls
        snippet = "".join(code[a].encoding for a in range(start, start + length, 4) if a in code)
        for name, encoding in functions.items():
            if snippet in encoding:
                return name
    return ""


def _heading(cpus: Sequence[str]) -> str:
    return "".join(f"{cpu:>13}" for cpu in cpus)


def _loop_heading(cpus: Sequence[str]) -> str:
    return f"  share iterations  instr{_heading(cpus)}  stack ld/st offset, function"


def analyse(
    flow: Path,
    code: dict[int, Instruction],
    functions: dict[str, str],
    cpus: Sequence[str],
    shown: int,
) -> str:
    """Print a flow's hottest loops, save their assembly beside it, and return its totals."""
    counts, *edges = flow.read_text().splitlines()
    total, loops = int(counts.split()[0]), find_loops(edges, code)
    if not loops:
        return f"  {flow.stem:40}{total / 1e6:13.2f}"
    inside, covered, hot = sum(loop.instructions for loop in loops), 0, list[Loop]()
    while covered < MODELLED * inside:
        hot.append(loops[len(hot)])
        covered += hot[-1].instructions
    bodies = [[code[address].text for address in loop.addresses] for loop in hot]
    cycles = list(zip(*(model(bodies, cpu) for cpu in cpus)))

    lines, listings = [], []
    for loop, body, costs in zip(hot, bodies, cycles):
        stack = [text[:2] for text in body if re.search(r"\[(sp|x29, #-)", text)]
        lines.append(
            f"{loop.instructions / total:7.1%}{loop.times:11,}{len(body):7}"
            + "".join(f"{cost:13.1f}" for cost in costs)
            + f"{stack.count('ld'):7}/{stack.count('st'):<4}"
            + f" {code[min(loop.addresses)].offset:x} {function_of(loop, code, functions)}"
        )
        listing = (f"    {code[a].text:48} // {code[a].offset:x}" for a in loop.addresses)
        listings.append("\n".join([f"//{_loop_heading(cpus)}", f"//{lines[-1]}", *listing, "\n"]))
    flow.with_suffix(".s").write_text("".join(listings))
    print(flow.stem, *lines[:shown], sep="\n")

    sums = (sum(cost * loop.times for cost, loop in zip(column, hot)) for column in zip(*cycles))
    totals = "".join(f"{modelled * total / covered / 1e6:13.2f}" for modelled in sums)
    return f"  {flow.stem:40}{total / 1e6:13.2f}{totals}{covered / total:10.0%}"


def main() -> None:
    """Report on every flow in a directory."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flows", type=Path, help="the directory that count.py filled")
    parser.add_argument("objects", type=Path, help="the wheel's build directory, for symbol names")
    parser.add_argument("--loops", type=int, default=3, help="how many to print for each flow")
    flags = parser.parse_args()
    flows = sorted(flags.flows.glob("*.flow"))
    if not flows:
        return
    tier, *modules = (flags.flows / "modules").read_text().splitlines()
    cpus, code = CPUS[tier], {}
    for start, module in (line.split(maxsplit=1) for line in modules):
        code.update({int(start, 16) + each.offset: each for each in disassemble(Path(module))})
    functions: dict[str, str] = defaultdict(str)
    for path in flags.objects.glob("**/*.p/*.o"):
        for instruction in disassemble(path):
            functions[f"{instruction.function} ({path.stem})"] += instruction.encoding

    print(f"Hot loops: instructions and modelled cycles per iteration (assembly in {flags.flows})")
    print(_loop_heading(cpus))
    totals = [analyse(flow, code, functions, cpus, flags.loops) for flow in flows]
    print("\nWhole calls, in millions: counted instructions, and modelled cycles (not times)")
    print(f"{'instructions':>55}{_heading(cpus)}  modelled", *totals, sep="\n")
    print("  Instructions outside the modelled share are priced at the average of those inside.")


if __name__ == "__main__":
    main()
