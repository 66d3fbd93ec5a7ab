"""Gives the verdicts, prints them as Markdown tables, and renews the tables and plots of a page."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from scipy import stats

import catalogue
from catalogue import ENGINES, Folder, Run
from checks import conservation, ensembles, hydration, lists, membrane, soak, water
from estimates import sigmas
from results import Bound, Findings, Results, Test

SECTIONS = (conservation, ensembles, water, membrane, lists, soak, hydration)
FALSE_ALARMS = 0.05  # the chance that a correct engine fails any of the tests
POWER = 0.8  # the chance of catching a bias of the size under "Detects"


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))
    return re.sub(r"(?<=[ (])-(?=\d)", "\N{MINUS SIGN}", "".join(lines))


def passes(finding: Bound | Test, level: float) -> bool:
    return finding.kept if isinstance(finding, Bound) else (finding.chance >= level) != finding.control


def row(finding: Bound | Test, level: float) -> dict[str, str]:
    cells = {"Check": finding.name, **dict(zip(("Brisk", "GROMACS"), finding.cells, strict=False))}
    verdict = "Pass" if passes(finding, level) else "**Fail**"
    if isinstance(finding, Bound):
        return cells | {"Limit": finding.limit, "Verdict": verdict}
    if finding.control:
        verdict = "Caught" if passes(finding, level) else "**Not caught**"
    deviation = "Over 9" if finding.chance < 1e-20 else f"{sigmas(finding.chance):.1f}"
    detects = float(f"{finding.error * (sigmas(level) + stats.norm.ppf(POWER)):.2g}")
    return cells | {"Expected": finding.expected, "Deviation": deviation, "Detects": f"{detects:g}", "Verdict": verdict}


def lengths(both: Sequence[Results]) -> str:
    def span(results: Results, runs: Sequence[Run]) -> str:
        times = [results.reached(run)[1] / 1000 for run in runs]
        return " to ".join(dict.fromkeys(f"{time:.2f}" for time in (min(times), max(times))))

    groups = {
        "Water without a thermostat": [catalogue.NVE_WATER],
        "protein-24k without a thermostat": [catalogue.NVE_PROTEIN],
        "Time steps": list(catalogue.TIME_STEPS.values()),
        "Thermostats and barostats": catalogue.select(["nvt-*", "npt-*"]),
        "Properties of water": catalogue.WATER,
        "membrane-68k": [catalogue.MEMBRANE],
        "martini-24k": [catalogue.MARTINI],
        "Hydration": catalogue.HYDRATION,
    }
    rows = [[name, str(len(runs)), *(span(results, runs) for results in both)] for name, runs in groups.items()]
    return markdown(("Subject", "Runs", "Brisk, ns a run", "GROMACS, ns a run"), rows)


def save(figure: Figure, path: Path) -> None:
    for panel in figure.axes:
        handles, labels = panel.get_legend_handles_labels()
        if first := dict(reversed(list(zip(labels, handles, strict=True)))):
            panel.legend([first[label] for label in sorted(first)], sorted(first), frameon=False)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def renew(page: Path, tables: dict[str, str]) -> None:
    """A table stands after a line `<!-- NAME -->`, up to the next empty line."""
    marked = r"^(<!-- (\w+) -->\n)(?:\|.*\n)*"
    page.write_text(re.sub(marked, lambda match: match[1] + tables[match[2]], page.read_text(), flags=re.MULTILINE))


def analyse(folder: Folder, page: Path | None) -> bool:
    both = [Results(folder, engine) for engine in ENGINES]
    plots = page.with_suffix("") if page else folder.root / "plots"
    findings: dict[str, Findings] = {}
    for section in SECTIONS:
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 8, "axes.titlesize": 8}):
            figure = Figure(figsize=(7.5, 2.5), layout="constrained")
            findings |= section.judge(both, [figure.add_subplot(1, 2, n) for n in (1, 2)])
            save(figure, plots / f"{section.__name__.rpartition('.')[2]}.svg")

    everything = [finding for group in findings.values() for finding in group]
    tests = sum(isinstance(finding, Test) and not finding.control for finding in everything)
    level = FALSE_ALARMS / tests  # Bonferroni's
    tables = {"lengths": lengths(both)}
    for name, group in findings.items():
        rows = [row(finding, level) for finding in group]
        tables[name] = markdown(list(rows[0]), (list(cells.values()) for cells in rows))
    if page:
        renew(page, tables)

    print(*(f"{name}\n{table}" for name, table in tables.items()), sep="\n")
    failed = sum(not passes(finding, level) for finding in everything)
    print(f"{failed} of {len(everything)} checks fail. The {tests} tests allow a deviation of {sigmas(level):.2f}.")
    return failed == 0
