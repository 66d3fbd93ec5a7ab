"""Forces and dynamics. Other Python threads run while they compute, but an object serves one call at a time."""

from dataclasses import dataclass
from typing import Generic, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arguments import array, integer, require_type
from ._model import Model, State, pack_state, unpack_state

_Core = TypeVar("_Core", _core.ForceCalculator, _core.Simulation)


class StageTiming(NamedTuple):
    calls: int
    seconds: float


@dataclass(frozen=True, eq=False)
class Evaluation:
    """terms has the names of an energy file, and adds up to potential. The virial is -(sum of r F) / 2."""

    forces: NDArray[np.float32]
    potential: float
    terms: dict[str, float]
    virial: NDArray[np.float64]


def _options(
    model: Model, backend: str, gpu: int, threads: int, tune_mesh: bool, time_stages: bool
) -> tuple[_core.Model, str, int, int, bool, bool]:
    require_type("model", model, Model)
    require_type("backend", backend, str)
    gpu, threads = integer("gpu", gpu, bits=32), integer("threads", threads, bits=32)
    return model._core, backend, gpu, threads, bool(tune_mesh), bool(time_stages)


class _Engine(Generic[_Core]):
    _core: _Core

    @property
    def device(self) -> str:
        """The backend's name, a colon, and the device's."""
        return self._core.device()

    def timings(self) -> dict[str, StageTiming]:
        """By stage. Empty without time_stages."""
        return {stage: StageTiming(*timing) for stage, timing in self._core.timings().items()}


class ForceCalculator(_Engine[_core.ForceCalculator]):
    """The forces of given positions. It misses no pair, however far the atoms have moved since the last call."""

    def __init__(
        self,
        model: Model,
        *,
        part: Literal["all", "pairs", "mesh"] = "all",
        backend: str = "",
        gpu: int = -1,
        threads: int = 0,
        tune_mesh: bool = True,
        time_stages: bool = False,
    ) -> None:
        """Takes the options of Simulation, and the part of the model's forces that is wanted.

        "pairs" and "mesh" add up to model.nonbonded(), and follow model.ewald_split() whatever tune_mesh says.
        """
        require_type("part", part, str)
        if part not in _core.Part.__members__:
            raise ValueError(f"part must be one of {', '.join(_core.Part.__members__)}, not {part!r}.")
        options = _options(model, backend, gpu, threads, tune_mesh, time_stages)
        self._core = _core.ForceCalculator(*options, _core.Part[part])

    def set_box(self, box: ArrayLike) -> None:
        """Sets the box of later calls, which at first is the model's."""
        self._core.set_box(array("box", box, np.float64, 3, 3).tolist())

    def forces(self, positions: ArrayLike) -> NDArray[np.float32]:
        """The forces alone, which is faster than evaluate. Positions may be in any periodic image."""
        rows = array("positions", positions, np.float32, None, 3)
        forces = np.empty_like(rows)
        self._core.forces(rows, forces)
        return forces

    def evaluate(self, positions: ArrayLike) -> Evaluation:
        """The forces, the energies and the virial."""
        rows = array("positions", positions, np.float32, None, 3)
        forces = np.empty_like(rows)
        potential, terms, virial = self._core.evaluate(rows, forces)
        return Evaluation(forces, potential, terms, np.array(virial))


class Simulation(_Engine[_core.Simulation]):
    """Dynamics with the model's integrator, constraints and coupling. It writes no file."""

    def __init__(
        self,
        model: Model,
        *,
        backend: str = "",
        gpu: int = -1,
        threads: int = 0,
        tune_mesh: bool = True,
        time_stages: bool = False,
    ) -> None:
        """Opens the backend, by default the best, and plans for the model's starting state.

        gpu is a number from `brisk devices`, and threads are those of the CPU backend. tune_mesh chooses the Ewald
        split and mesh for speed, at the model's accuracy. time_stages fills timings(), and is slower.
        """
        self._core = _core.Simulation(*_options(model, backend, gpu, threads, tune_mesh, time_stages))

    def step(self, count: int) -> dict[str, NDArray[np.float64]]:
        """Does so many steps, and returns the columns of an energy file by name, with "Step" and "Time".

        There is a row for each step that is a multiple of the model's energy interval. Ctrl-C raises
        KeyboardInterrupt between two steps, from where the simulation can go on.
        """
        return {name: np.array(column) for name, column in self._core.step(integer("count", count)).items()}

    def state(self) -> State:
        """A copy of the start of the next step. Each atom is in the box, so molecules may be broken."""
        return unpack_state(self._core.state())

    def set_state(self, state: State) -> None:
        """Starts again from this state, with new plans, and with thermostat and barostat at rest."""
        require_type("state", state, State)
        self._core.set_state(pack_state(state.step, state.box, state.positions, state.velocities))
