"""Brisk's forces and dynamics, with NumPy arrays in and out.

Units are nm, ps, u, e, K and kJ/mol. A wrong argument raises a TypeError or a ValueError that names it, and any other
failure a RuntimeError.
"""

from . import _core
from ._engine import Evaluation, ForceCalculator, Simulation, StageTiming
from ._model import EwaldSplit, Model, State

__all__ = ["Evaluation", "EwaldSplit", "ForceCalculator", "Model", "Simulation", "StageTiming", "State"]
__version__ = _core.version()
