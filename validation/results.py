"""The tables that the checks read, and the form of their findings."""

import lzma
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from catalogue import Folder, Run
from estimates import Estimate
from gromacs import Array, gmx

STYLE = {"brisk": ("Brisk", "#d1495b"), "gromacs": ("GROMACS", "#00798c")}


@dataclass(frozen=True)
class Results:
    """Those of one engine."""

    folder: Folder
    engine: str

    def table(self, run: Run) -> dict[str, Array]:
        with np.load(self.folder.table(self.engine, run)) as stored:
            return {name: stored[name].astype(float) for name in stored}

    def series(self, run: Run, term: str, start: float = 0) -> Array:
        """From a time on, and without the last record, which may be out of step with the others."""
        table = self.table(run)
        return table[term][table["time"] >= start][:-1]

    def text(self, run: Run, suffix: str = "log") -> str:
        return lzma.decompress(self.folder.table(self.engine, run, f"{suffix}.xz").read_bytes()).decode()

    def reached(self, run: Run) -> tuple[int, float]:
        """The last step and its time in ps."""
        step, time = re.findall(r"Step +Time\n +(\d+) +(\S+)", self.text(run))[-1]
        return int(step), float(time)

    def atoms(self, run: Run) -> int:
        header = gmx(self.folder.root, "dump", "-s", self.folder.input(run))
        return int(re.findall(r"natoms += (\d+)", header)[0])

    def plot(self, axes: Axes, x: Array, y: Array, line: str = "-") -> None:
        label, colour = STYLE[self.engine]
        axes.plot(x, y, line, color=colour, label=label, linewidth=1, markersize=3)


@dataclass(frozen=True)
class Bound:
    """A figure of Brisk's that must keep within a limit."""

    name: str
    cells: Sequence[str]  # by engine
    limit: str
    kept: bool


@dataclass(frozen=True)
class Test:
    """A figure of Brisk's that may differ from theory's, or from GROMACS's, only by chance."""

    name: str
    cells: Sequence[str]
    expected: str
    chance: float
    error: float  # the standard error of the difference
    control: bool = False  # a method known to be wrong, which must fail


def against_theory(name: str, estimates: Sequence[Estimate], expected: float, control: bool = False) -> Test:
    difference = estimates[0] - Estimate(expected)
    return Test(name, [*map(str, estimates)], f"{expected:g}", difference.chance(), difference.error, control)


def against_gromacs(name: str, estimates: Sequence[Estimate]) -> Test:
    difference = estimates[0] - estimates[1]
    return Test(name, [*map(str, estimates)], "The same", difference.chance(), difference.error)


Findings = Sequence[Bound] | Sequence[Test]
