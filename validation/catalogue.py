"""The runs, their settings, and where their files are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

ENGINES = ("brisk", "gromacs")
SETTLING = 20.0  # ps, left out at the start of a run that samples an ensemble

Settings = Mapping[str, str | float]


@dataclass(frozen=True)
class Run:
    name: str
    system: str
    steps: int
    terms: Sequence[str]  # of the energy file, to be kept
    settings: Settings = field(default_factory=dict)  # for grompp; a system that comes as a tpr has its own


@dataclass(frozen=True)
class Folder:
    root: Path

    def input(self, run: Run) -> Path:
        return self.root / "inputs" / f"{run.name}.tpr"

    def output(self, engine: str, run: Run) -> Path:
        return self.root / "runs" / engine / run.name

    def table(self, engine: str, run: Run, suffix: str = "npz") -> Path:
        return self.root / "tables" / engine / f"{run.name}.{suffix}"


COMMON: Settings = {
    "dt": 0.002,
    "coulombtype": "PME",
    "rcoulomb": 0.9,
    "rvdw": 0.9,
    "dispcorr": "EnerPres",
    "constraints": "h-bonds",
    "nstenergy": 100,
    "nstlog": 50000,
}

# Each pair of states is about two standard deviations of energy or volume apart, which makes the test sharpest.
TEMPERATURES = (300, 312)
PRESSURES = (1, 500)
STATES = ((300, 1), (300, 500), (312, 1))


def _thermostat(tau: float, **settings: str) -> Settings:
    return {"tc-grps": "System", "tau-t": tau, **settings}


def _barostat(kind: str, tau: float) -> Settings:
    return {"pcoupl": kind, "tau-p": tau, "compressibility": 4.5e-5}


_THERMOSTATS = {
    "v-rescale": _thermostat(0.1, tcoupl="V-rescale"),
    "nose-hoover": _thermostat(0.5, tcoupl="Nose-Hoover"),
    "nose-hoover-chain": _thermostat(0.5, tcoupl="Nose-Hoover", integrator="md-vv"),
    "sd": _thermostat(0.5, integrator="sd"),
}
_BAROSTATS = {
    "c-rescale": {**_THERMOSTATS["v-rescale"], **_barostat("C-rescale", 1)},
    "parrinello-rahman": {**_THERMOSTATS["nose-hoover"], **_barostat("Parrinello-Rahman", 2)},
}
_BERENDSEN = {**_thermostat(0.1, tcoupl="Berendsen"), **_barostat("Berendsen", 1)}
_ENERGIES = ("Potential", "Kinetic En.")
_TOTAL = ("Total Energy", "Temperature")


def _sampling(name: str, settings: Settings, temperature: float, pressure: float | None = None) -> Run:
    state: Settings = {**settings, "ref-t": temperature, "gen-vel": "yes", "gen-temp": temperature}
    if pressure is None:
        return Run(f"{name}-{temperature}K", "water", 1_000_000, _ENERGIES, state)
    terms = (*_ENERGIES, "Volume", "Density")
    return Run(f"{name}-{temperature}K-{pressure}bar", "water", 1_000_000, terms, {**state, "ref-p": pressure})


NVT = {name: [_sampling(f"nvt-{name}", how, t) for t in TEMPERATURES] for name, how in _THERMOSTATS.items()}
NPT = {name: [_sampling(f"npt-{name}", how, *state) for state in STATES] for name, how in _BAROSTATS.items()}
# The longest interval at which leap-frog Nose-Hoover follows GROMACS's algorithm.
NVT_OFTEN = [_sampling("nvt-often", {**_THERMOSTATS["nose-hoover"], "nsttcouple": 2}, t) for t in TEMPERATURES]
# Berendsen's methods sample no known ensemble. They show that the checks can fail.
CONTROL = [_sampling("npt-berendsen", _BERENDSEN, TEMPERATURES[0], p) for p in PRESSURES]

_GENTLE = {**_thermostat(1, tcoupl="V-rescale"), **_barostat("C-rescale", 5), "nstxout-compressed": 1000}
WATER = [_sampling(f"water-{replica}", _GENTLE, 300, 1) for replica in range(4)]

NVE_WATER = Run("nve-water", "water", 500_000, _TOTAL)
# The groups only make the engines report two temperatures. Without a thermostat, GROMACS does not raise nstlist itself.
_GROUPS: Settings = {"tc-grps": "Protein non-Protein", "tau-t": "-1 -1", "ref-t": "300 300"}
NVE_PROTEIN = Run(
    "nve-protein",
    "protein-24k",
    500_000,
    (*_TOTAL, "T-Protein", "T-non-Protein"),
    {**_GROUPS, "rcoulomb": 1, "rvdw": 1, "nstlist": 100},
)
VELOCITIES = Run("velocities", "protein-24k", 40, (), {**NVE_PROTEIN.settings, "nstvout": 1})


def _time_step(femtoseconds: float) -> Run:
    """20 ps, with energies every 20 fs."""
    interval = round(20 / femtoseconds)
    settings = {"dt": femtoseconds / 1000, "nstcalcenergy": interval, "nstenergy": interval}
    return Run(f"step-{femtoseconds}fs", "water", 1000 * interval, _TOTAL, settings)


TIME_STEPS = {femtoseconds: _time_step(femtoseconds) for femtoseconds in (4, 2, 1, 0.5)}

HYDRATION = [Run(f"hydration-{state:02}", "ethanol", 1_000_000, ()) for state in range(12)]
MEMBRANE = Run("membrane", "membrane-68k", 25_000_000, ("Box-X", "Box-Y", "Volume"))
MARTINI = Run("martini", "martini-24k", 300_000, ("Pres-XX", "Pres-YY", "Pres-ZZ"))
SOAK = Run("soak", "protein-24k", 10_000_000, ("Conserved En.", "Temperature", "Density"))

RUNS = [
    NVE_WATER,
    NVE_PROTEIN,
    *TIME_STEPS.values(),
    *(run for runs in (*NVT.values(), *NPT.values()) for run in runs),
    *CONTROL,
    *WATER,
    *HYDRATION,
    MEMBRANE,
    MARTINI,
    SOAK,
    *NVT_OFTEN,
    VELOCITIES,
]


def select(patterns: Sequence[str]) -> list[Run]:
    for pattern in patterns:
        if not any(fnmatch(run.name, pattern) for run in RUNS):
            raise RuntimeError(f"No run matches {pattern}. The runs are {', '.join(run.name for run in RUNS)}.")
    return [run for run in RUNS if any(fnmatch(run.name, pattern) for pattern in patterns)]
