"""Makes the run inputs, which both engines then read."""

import lzma
import os
import re
import shutil
import struct
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from catalogue import COMMON, HYDRATION, MARTINI, RUNS, VELOCITIES, WATER, Folder, Settings
from gromacs import gmx

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "hydration"
WATER_TOPOLOGY = """#include "amber99sb-ildn.ff/forcefield.itp"
#include "amber99sb-ildn.ff/tip3p.itp"
[ system ]
TIP3P
[ molecules ]
"""


def grompp(work: Path, system: str, settings: Settings, tpr: Path) -> None:
    (work / "run.mdp").write_text("".join(f"{key} = {value}\n" for key, value in {**COMMON, **settings}.items()))
    # grompp warns of Berendsen's two methods, and of Parrinello-Rahman with new velocities.
    warnings = {"Berendsen": 2, "Parrinello-Rahman": 1}.get(str(settings.get("pcoupl")), 0)
    gmx(work, "grompp", "-f", "run.mdp", "-c", f"{system}.gro", "-p", f"{system}.top", "-o", tpr, "-maxwarn", warnings)


def make_water(work: Path) -> None:
    """water.gro and water.top: a small box at 300 K and 1 bar."""
    (work / "water.top").write_text(WATER_TOPOLOGY)
    gmx(work, "solvate", "-cs", "-box", 2.2, "-p", "water.top", "-o", "water.gro")
    minimising: Settings = {"integrator": "steep", "nsteps": 200}
    settling: Settings = {**WATER[0].settings, "nsteps": 15000, "tau-t": 0.1, "tau-p": 1, "gen-seed": 0, "ld-seed": 0}
    for settings in (minimising, settling):
        grompp(work, "water", settings, work / "water.tpr")
        gmx(work, "mdrun", "-nt", 1, "-deffnm", "water")


def write_energies_every_step(tpr: Path) -> None:
    """Sets nstcalcenergy and nstenergy to 1 in an input that has no source. No GROMACS tool can."""

    def parameters() -> dict[str, str]:
        text = gmx(tpr.parent, "dump", "-s", tpr).partition("\nheader:")[0]
        return dict(re.findall(r"^ +(\S+) += (\S+)$", text, re.MULTILINE))

    before = parameters()
    # These are big-endian 32-bit words in a row, and nstcalcenergy is ten words before them.
    row = ("nstlog", "nstxout", "nstvout", "nstfout", "nstenergy", "nstxout-compressed")
    data = bytearray(tpr.read_bytes())
    start = data.rindex(struct.pack(">6i", *(int(before[name]) for name in row)))
    for word in (-10, row.index("nstenergy")):
        struct.pack_into(">i", data, start + 4 * word, 1)
    tpr.write_bytes(data)
    if parameters() != {**before, "nstcalcenergy": "1", "nstenergy": "1"}:
        raise RuntimeError(f"{tpr} does not have the layout of GROMACS 2026.")


def prepare(folder: Folder, systems: Path, scale: float) -> None:
    folder.input(MARTINI).parent.mkdir(parents=True)
    with TemporaryDirectory() as temporary:
        work = Path(temporary)
        for packed in (*systems.glob("*.tpr.xz"), *systems.glob("source/*.xz")):
            (work / packed.stem).write_bytes(lzma.decompress(packed.read_bytes()))
        make_water(work)
        length = {"STEPS": str(round(HYDRATION[0].steps * scale))}
        subprocess.run([EXAMPLE / "prepare", work / "ethanol"], env=os.environ | length, check=True)

        for seed, run in enumerate(RUNS, start=1):
            steps, tpr = max(round(run.steps * scale), VELOCITIES.steps), folder.input(run)
            if run in HYDRATION:
                shutil.copy(work / "ethanol" / f"window{HYDRATION.index(run):02}" / "md.tpr", tpr)
            elif run.settings or run.system == "water":
                grompp(work, run.system, {**run.settings, "nsteps": steps, "gen-seed": seed, "ld-seed": seed}, tpr)
            else:
                gmx(work, "convert-tpr", "-s", f"{run.system}.tpr", "-nsteps", steps, "-o", tpr)
    write_energies_every_step(folder.input(MARTINI))
