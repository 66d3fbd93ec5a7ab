"""Prints the free energy of decoupling by alchemlyb's MBAR and TI. Usage: analyse.py FOLDER"""

import sys
from pathlib import Path

from alchemlyb import concat
from alchemlyb.estimators import MBAR, TI
from alchemlyb.parsing.gmx import extract_dHdl, extract_u_nk
from alchemlyb.postprocessors.units import to_kJmol
from alchemlyb.preprocessing import decorrelate_dhdl, decorrelate_u_nk
from loguru import logger

TEMPERATURE = 298.15
LEFT_OUT = 20  # ps

if len(sys.argv) != 2:
    sys.exit(__doc__)
logger.disable("alchemlyb")
windows = sorted(Path(sys.argv[1]).glob("window*/md.xvg"))
methods = ((MBAR(), extract_u_nk, decorrelate_u_nk), (TI(), extract_dHdl, decorrelate_dhdl))
for estimator, extract, decorrelate in methods:
    estimator.fit(concat([decorrelate(extract(window, T=TEMPERATURE), lower=LEFT_OUT) for window in windows]))
    value, error = (to_kJmol(table).iloc[0, -1] for table in (estimator.delta_f_, estimator.d_delta_f_))
    print(f"{type(estimator).__name__}: {value:.2f} +/- {error:.2f} kJ/mol")
