"""The installed package. The C++ tests cover the physics on every backend."""

import importlib.metadata
import math
import re
import signal
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import briskmd

ROOT = Path(__file__).parents[2]
PEPTIDE = ROOT / "examples/peptide"
WATER = ROOT / "tests/data/water/water.tpr"
COULOMB = 138.935457644


def dimer(**changes: Any) -> briskmd.Model:
    """Two uncharged atoms, 0.4 nm apart across the edge of the box."""
    arguments: dict[str, Any] = {
        "box": 3 * np.eye(3),
        "positions": [[0.1, 1, 1], [2.7, 1, 1]],
        "masses": [10, 10],
        "charges": [0, 0],
        "types": [0, 0],
        "c6": [[6e-3]],
        "c12": [[1e-5]],
        "electrostatics": "reaction-field",
    }
    return briskmd.Model.from_arrays(**arguments | changes)


@pytest.fixture
def water() -> briskmd.Simulation:
    return briskmd.Simulation(briskmd.Model.from_tpr(WATER), backend="cpu", threads=1, time_stages=True)


def test_version_is_that_of_the_distribution() -> None:
    assert briskmd.__version__ == importlib.metadata.version("briskmd")


def test_dimer_has_the_energies_force_and_virial_of_the_formulas() -> None:
    model = dimer(terms={"bond": ([[0, 1]], [[0.3, 100]])})
    result = briskmd.ForceCalculator(model).evaluate(model.start().positions)
    r = 0.4
    lennard_jones = 1e-5 * (r**-12 - 1) - 6e-3 * (r**-6 - 1)
    repulsion = 12e-5 * r**-13 - 36e-3 * r**-7
    assert result.terms == pytest.approx({"Bond": 0.5, "LJ (SR)": lennard_jones, "Coulomb (SR)": 0}, abs=1e-4)
    assert result.potential == pytest.approx(0.5 + lennard_jones, abs=1e-4)
    assert result.forces == pytest.approx(np.outer([1, -1], [repulsion - 10, 0, 0]), abs=1e-3)
    assert result.virial == pytest.approx(np.diag([-r * (repulsion - 10) / 2, 0, 0]), abs=1e-3)
    alone = briskmd.ForceCalculator(model.nonbonded()).forces(model.start().positions)
    assert alone[0, 0] == pytest.approx(repulsion, abs=1e-3)


def test_rock_salt_has_madelungs_energy_in_each_box() -> None:
    sites = np.indices((8, 8, 8)).reshape(3, -1).T
    model = briskmd.Model.from_arrays(
        box=2.4 * np.eye(3),
        positions=0.3 * sites,
        masses=np.full(512, 30),
        charges=(-1) ** sites.sum(axis=1),
        types=np.zeros(512, int),
        c6=[[0]],
        c12=[[0]],
        mesh_spacing=0.05,
    )
    calculator = briskmd.ForceCalculator(model, tune_mesh=False)
    for spacing in (0.3, 0.32):
        calculator.set_box(8 * spacing * np.eye(3))
        expected = -256 * 1.7475645946 * COULOMB / spacing
        assert calculator.evaluate(spacing * sites).potential == pytest.approx(expected, rel=1e-4)


def test_pairs_of_two_ions_follow_the_models_split_and_the_mesh_has_the_rest() -> None:
    model = dimer(charges=[1, -1], c6=[[0]], c12=[[0]], electrostatics="pme", ewald_tolerance=1e-4, mesh_spacing=0.1)
    split, positions, r = model.ewald_split(), model.start().positions, 0.4
    assert split is not None
    assert math.erfc(split.beta * split.cutoff) == pytest.approx(1e-4)
    assert (split.mesh_size, split.dispersion_beta) == ([30, 30, 30], 0)
    pairs = briskmd.ForceCalculator(model, part="pairs").evaluate(positions)
    self_term = 2 * split.beta / math.sqrt(math.pi)
    assert pairs.potential == pytest.approx(-COULOMB * (math.erfc(split.beta * r) / r - 1e-4 + self_term), rel=1e-5)
    mesh = briskmd.ForceCalculator(model, part="mesh").evaluate(positions)
    both = briskmd.ForceCalculator(model, tune_mesh=False).evaluate(positions)
    assert mesh.potential == pytest.approx(both.terms["Coul. recip."])
    assert pairs.forces + mesh.forces == pytest.approx(both.forces, abs=1e-3)


def test_layout_and_precision_of_positions_do_not_matter() -> None:
    model = briskmd.Model.from_tpr(WATER)
    calculator = briskmd.ForceCalculator(model)
    positions = model.start().positions
    expected = calculator.forces(positions)
    assert expected.dtype == np.float32
    assert np.abs(expected).max() > 100
    positions.flags.writeable = False
    for other in (positions, np.asfortranarray(positions), positions.astype(">f8"), positions.tolist()):
        assert np.array_equal(calculator.forces(other), expected)


def test_free_atoms_fly_from_the_state_that_is_set() -> None:
    simulation = briskmd.Simulation(dimer(exclusions=[[0, 1]], time_step=0.01))
    state = simulation.state()
    state.step = 90
    state.velocities[:, 1] = [1, -1]
    simulation.set_state(state)
    table = simulation.step(20)
    assert table["Step"].tolist() == [100]
    assert table["Kinetic En."] == pytest.approx([10])
    assert simulation.state().step == 110
    assert simulation.state().positions[:, 1] == pytest.approx([1.2, 0.8], abs=1e-5)


def test_timings_count_the_stages(water: briskmd.Simulation) -> None:
    water.step(7)
    assert water.device.startswith("cpu: 1 threads")
    assert water.timings()["Update, constraints"].calls == 7


# The other thread could do nothing if the step held the GIL.
def test_another_thread_runs_but_is_kept_out_and_ctrl_c_stops_the_steps(water: briskmd.Simulation) -> None:
    refusals: list[str] = []

    def interrupt() -> None:
        while not refusals:
            time.sleep(0.2)
            try:
                water.state()
            except RuntimeError as error:
                refusals.append(str(error))
        signal.raise_signal(signal.SIGINT)

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        water.step(500_000)
    signal.signal(signal.SIGINT, earlier)
    assert "another call" in refusals[0]
    stopped = water.state().step
    assert 0 < stopped < 500_000
    water.step(2)
    assert water.state().step == stopped + 2


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("box", [3, 3, 3], ValueError),
        ("box", np.eye(3), ValueError),
        ("positions", [[0, 0, 0], [0, 0]], TypeError),
        ("positions", [[0, 0, 0], [0, 0, np.nan]], ValueError),
        ("velocities", [[0, 0, 0]], ValueError),
        ("masses", [1], ValueError),
        ("charges", [1j, 0], TypeError),
        ("types", [0.5, 0], TypeError),
        ("types", [2**32, 0], ValueError),
        ("c12", np.eye(2), ValueError),
        ("exclusions", [[0, 2]], ValueError),
        ("terms", [], TypeError),
        ("terms", {"bond": [[0, 1]]}, TypeError),
        ("terms", {"bond": ([[0, 1]], [[0.1]])}, ValueError),
        ("terms", {"spring": ([[0, 1]], [[0.1, 1]])}, ValueError),
        ("cutoff", "1", TypeError),
        ("time_step", -1, ValueError),
        ("seed", 2**70, ValueError),
    ],
)
def test_model_errors_name_the_argument(name: str, value: object, error: type[Exception]) -> None:
    with pytest.raises(error, match=f"^{name}"):
        dimer(**{name: value})


def test_engine_errors_name_their_cause(water: briskmd.Simulation) -> None:
    with pytest.raises(RuntimeError, match=r"absent\.tpr"):
        briskmd.Model.from_tpr("absent.tpr")
    with pytest.raises(ValueError, match=r"^backend"):
        briskmd.ForceCalculator(dimer(), backend="abacus")
    with pytest.raises(ValueError, match=r"^part must be one of all, pairs, mesh"):
        briskmd.ForceCalculator(dimer(), part="bonds")  # type: ignore[arg-type]
    with pytest.raises(ValueError, match=r"^part cannot be the mesh"):
        briskmd.ForceCalculator(dimer(), part="mesh")
    with pytest.raises(ValueError, match=r"^positions has 1 rows"):
        briskmd.ForceCalculator(dimer()).forces([[0, 0, 0]])
    with pytest.raises(TypeError, match=r"^count"):
        water.step(1e3)  # type: ignore[arg-type]


def test_examples_of_the_manual_run(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(PEPTIDE)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})
