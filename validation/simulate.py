"""Runs an engine on the inputs."""

import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from catalogue import SOAK, Folder, Run
from gromacs import GMX
from memory import watch
from reduce import reduce


@dataclass(frozen=True)
class Launch:
    engine: str
    command: Sequence[str] | None
    seconds: float | None

    def words(self) -> list[str]:
        command = self.command or ["brisk" if self.engine == "brisk" else GMX, "mdrun"]
        return [*command, "-deffnm", "md", *(["-maxh", str(self.seconds / 3600)] if self.seconds else [])]


def run_process(folder: Folder, runs: Sequence[Run], launch: Launch) -> bool:
    """One process for these runs. However it ends, what it wrote is reduced."""
    outputs = [folder.output(launch.engine, run) for run in runs]
    for run, output in zip(runs, outputs, strict=True):
        shutil.rmtree(output, ignore_errors=True)
        output.mkdir(parents=True)
        shutil.copy(folder.input(run), output / "md.tpr")

    command = launch.words() + (["-multidir", *map(str, outputs)] if len(runs) > 1 else [])
    messages, start = outputs[0] / "messages.txt", time.monotonic()
    with messages.open("w") as stream:
        process = subprocess.Popen(command, cwd=outputs[0], stdout=stream, stderr=stream)
        facts = {"memory": watch(process)} if SOAK in runs else {}
        facts["status"] = np.array(process.wait(), dtype=float)
    names = ", ".join(run.name for run in runs)
    print(f"{launch.engine} ran {names} for {time.monotonic() - start:.0f} s", flush=True)
    sound = process.returncode == 0
    if not sound:
        print(messages.read_text(errors="replace")[-1000:], file=sys.stderr)

    for run in runs:
        try:
            reduce(folder, launch.engine, run, facts)
        except (OSError, RuntimeError, ValueError) as error:
            print(f"{run.name} has no complete table: {error}", file=sys.stderr)
            sound = False
    return sound


def simulate(folder: Folder, runs: Sequence[Run], launch: Launch, jobs: int, multidir: bool) -> bool:
    groups = [runs] if multidir else [[run] for run in runs]
    with ThreadPoolExecutor(jobs) as pool:
        return all(list(pool.map(lambda group: run_process(folder, group, launch), groups)))
