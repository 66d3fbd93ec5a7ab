"""What is simulated."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arguments import array, integer, require_type


@dataclass(eq=False)
class State:
    """The atoms at the start of a step. The rows of the box are its vectors; velocities are half a step behind."""

    step: int
    box: NDArray[np.float64]
    positions: NDArray[np.float32]
    velocities: NDArray[np.float32]


class EwaldSplit(NamedTuple):
    """The mesh carries erf(beta r) / r, and with LJ-PME the dispersion's like. A beta is 0 if there is no such mesh."""

    cutoff: float
    beta: float
    dispersion_beta: float
    mesh_size: list[int]
    order: int


def pack_state(step: int, box: ArrayLike, positions: ArrayLike, velocities: ArrayLike) -> _core.State:
    return _core.State(
        integer("step", step),
        array("box", box, np.float64, 3, 3).tolist(),
        array("positions", positions, np.float32, None, 3),
        array("velocities", velocities, np.float32, None, 3),
    )


def unpack_state(state: _core.State) -> State:
    positions, velocities = state.positions(), state.velocities()
    return State(state.step, np.array(state.box), positions, velocities if len(velocities) else 0 * positions)


def _pack_terms(kind: str, terms: tuple[ArrayLike, ArrayLike]) -> _core.Terms:
    name = f"terms[{kind!r}]"
    if not isinstance(terms, tuple | list) or len(terms) != 2:
        raise TypeError(f"{name} must be a pair of arrays: atoms and parameters.")
    atoms = array(f"{name}: atoms", terms[0], np.int32, None, None)
    parameters = array(f"{name}: parameters", terms[1], np.float64, len(atoms) or None, None)
    return _core.Terms(str(kind), atoms.ravel().tolist(), parameters.ravel().tolist())


class Model:
    """Atoms, their interactions, the settings of a run and its starting state. It never changes."""

    def __init__(self, core: _core.Model) -> None:
        if not isinstance(core, _core.Model):
            raise TypeError("A Model is made by Model.from_tpr or Model.from_arrays.")
        self._core = core

    @staticmethod
    def from_tpr(path: str | os.PathLike[str]) -> Model:
        """Reads a GROMACS run input file."""
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"path must be a str or a Path, not {type(path).__name__}.")
        return Model(_core.Model.from_tpr(path))

    @staticmethod
    def from_arrays(
        *,
        box: ArrayLike,
        positions: ArrayLike,
        masses: ArrayLike,
        charges: ArrayLike,
        types: ArrayLike,
        c6: ArrayLike,
        c12: ArrayLike,
        velocities: ArrayLike = (),
        exclusions: ArrayLike = (),
        terms: Mapping[str, tuple[ArrayLike, ArrayLike]] | None = None,
        pair_charge_scale: float = 1.0,
        cutoff: float = 1.0,
        electrostatics: Literal["pme", "reaction-field"] = "pme",
        ewald_tolerance: float = 1e-5,
        mesh_spacing: float = 0.12,
        dispersion_correction: bool = False,
        time_step: float = 0.002,
        temperature: float | None = None,
        coupling_time: float = 1.0,
        seed: int = 0,
    ) -> Model:
        """Builds a model in which atoms and types count from 0.

        c6 and c12 are symmetric tables by type. terms maps a kind, such as "bond", to its atoms and its parameters,
        which both have a row for each interaction. With a temperature, there is a velocity rescaling thermostat.
        """
        arrays = _core.Arrays(pack_state(0, box, positions, velocities))
        arrays.masses = array("masses", masses, np.float64, None).tolist()
        arrays.charges = array("charges", charges, np.float64, None).tolist()
        arrays.types = array("types", types, np.int32, None).tolist()
        type_count = len(array("c6", c6, np.float64, None, None))
        arrays.c6 = array("c6", c6, np.float64, type_count, type_count).ravel().tolist()
        arrays.c12 = array("c12", c12, np.float64, type_count, type_count).ravel().tolist()
        arrays.exclusions = array("exclusions", exclusions, np.int32, None, 2).tolist()
        if terms is not None:
            require_type("terms", terms, Mapping)
            arrays.terms = [_pack_terms(kind, pair) for kind, pair in terms.items()]
        arrays.seed = integer("seed", seed)
        arrays.dispersion_correction = bool(dispersion_correction)
        for name, value in {
            "pair_charge_scale": pair_charge_scale,
            "cutoff": cutoff,
            "electrostatics": electrostatics,
            "ewald_tolerance": ewald_tolerance,
            "mesh_spacing": mesh_spacing,
            "time_step": time_step,
            "temperature": temperature,
            "coupling_time": coupling_time,
        }.items():
            try:
                setattr(arrays, name, value)
            except TypeError:
                raise TypeError(f"{name} cannot be {value!r}.") from None
        try:
            return Model(_core.Model.from_arrays(arrays))
        except ValueError as error:
            # The message starts with the argument's name in C++.
            name, rest = str(error).split(" ", 1)
            raise ValueError(re.sub(r"(?<=[a-z])[A-Z]", lambda c: "_" + c[0].lower(), name) + " " + rest) from None

    @property
    def atom_count(self) -> int:
        return self._core.atom_count()

    def masses(self) -> NDArray[np.float64]:
        return np.array(self._core.masses())

    def charges(self) -> NDArray[np.float64]:
        return np.array(self._core.charges())

    def start(self) -> State:
        """A copy of the starting state."""
        return unpack_state(self._core.start())

    def nonbonded(self) -> Model:
        """The same atoms with only their pair and mesh forces. Exclusions, constraints and virtual sites stay."""
        return Model(self._core.nonbonded())

    def ewald_split(self) -> EwaldSplit | None:
        """How the settings divide the potentials between pairs and mesh, or None if there is no mesh."""
        split = self._core.ewald_split()
        return EwaldSplit(*split) if split else None
