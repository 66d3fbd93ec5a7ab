"""Calls GROMACS's tools and reads their tables."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
GMX = os.environ.get("GMX", "gmx")


def gmx(folder: Path, *arguments: object, answers: str = "") -> str:
    """Runs a tool in the folder, and returns its standard output."""
    command = [GMX, "-quiet", "-nobackup", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, input=answers, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} failed in {folder}:\n{done.stderr[-2000:]}")
    return done.stdout


def read_xvg(path: Path) -> Array:
    """The columns of a table."""
    return np.loadtxt(path, comments=("#", "@"), ndmin=2).T


def energies(folder: Path, terms: Sequence[str]) -> dict[str, Array]:
    """The times and the given terms of md.edr."""
    answers = "".join(term.replace(" ", "-") + "\n" for term in terms)
    gmx(folder, "energy", "-f", "md.edr", "-o", "energy.xvg", answers=answers)
    table = folder / "energy.xvg"
    names = re.findall(r'^@ s\d+ legend "(.*)"', table.read_text(), re.MULTILINE)
    if set(names) != set(terms):
        raise RuntimeError(f"{folder}/md.edr gave {names} in place of {terms}.")
    return dict(zip(["time", *names], read_xvg(table), strict=True))
