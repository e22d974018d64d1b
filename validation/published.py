"""Label every row of Silvester's tables, and compare with his results."""

import math

from common import Tally, arguments, table

import hpcflow
from hpcflow.core.outcome import Sample

type Rows = list[tuple[dict[str, float], Sample]]


def node(x: float) -> int:
    """The first wall node past x, as Silvester numbers them: node i lies at (i + 3)/16."""
    return math.ceil(16 * x - 3)


def channel(rows: Rows, tally: Tally) -> None:
    ends, labels, equal, too_slow = [], [], 0, []
    # With no imperfection only rounding breaks the symmetry, and his runs stop on a step count.
    seen = [
        each.quantities["growth_rate"] for his, (_, each) in rows if his["delta"] == 1e-16 and his["label"]
    ]
    slowest_seen = min(seen, default=0.0)
    for his, (point, outcome) in rows:
        theirs = [int(his["node_top"]), int(his["node_bottom"])]
        ours = [node(outcome.quantities[name]) for name in ("x_top", "x_bottom")]
        if his["delta"] == 1e-16:  # Rounding chose his side.
            theirs, ours = sorted(theirs), sorted(ours)
        case = f"{point}: his nodes {theirs}, ours {ours}, margin {outcome.margin:.4f}"
        growth = outcome.quantities["growth_rate"]
        if his["delta"] == 1e-16 and theirs[0] == theirs[1] and 0 < growth < slowest_seen:
            too_slow.append(f"{case}; growing at {growth:.2g}, rounding would show at t = {37 / growth:.1g}")
            continue
        ends.append((all(abs(a - b) <= 1 for a, b in zip(theirs, ours, strict=True)), case))
        equal += theirs == ours
        if abs(theirs[0] - theirs[1]) not in (1, 2):
            labels.append((outcome.label == bool(his["label"]), case))
    tally.check("both bubbles end within one node of his", ends)
    tally.check("the label is his, where his gap is 0, or 3 and more", labels)
    print("     these differ because his run stopped on a symmetric state that is weakly unstable:")
    print(*(f"       {case}" for case in too_slow), sep="\n")
    print(f"     both nodes are exactly his on {equal} of {len(rows)} rows")


def rayleigh_benard(rows: Rows, tally: Tally) -> None:
    amplitudes, labels, errors, unsettled = [], [], [], []
    for his, (point, outcome) in rows:
        ours, theirs = outcome.quantities["amplitude"], his["amplitude"]
        case = f"Ra {point['Ra']:g}, delta {point['delta']:g}: his amplitude {theirs:.4g}, ours {ours:.4g}"
        close, same = abs(ours / theirs - 1) <= 0.02, outcome.label == (theirs >= 5e-4)
        if 1485 <= his["Ra"] <= 1525:
            unsettled += [case] * (not same or (theirs > 1e-5 and not close))
            continue
        labels.append((same, case))
        if theirs > 1e-5:
            amplitudes.append((close, case))
            errors.append(ours / theirs - 1)
    tally.check("the amplitude is within 2% of his, where his exceeds 1e-5", amplitudes)
    tally.check("the label is his", labels)
    print(f"     the amplitudes differ by {min(errors):+.2%} to {max(errors):+.2%}")
    print("     from Ra 1485 to 1525 his runs had not settled, and are not judged; these differ:")
    print(*(f"       {case}" for case in unsettled), sep="\n")


def heated_cavity(rows: Rows, tally: Tally) -> None:
    energies, switches, errors = [], [], []
    for prandtl in sorted({his["Pr"] for his, _ in rows}):
        line = [(his, outcome) for his, (_, outcome) in rows if his["Pr"] == prandtl]
        if prandtl < 10:
            cases = [(bool(outcome.label), f"Ra {his['Ra']:g}") for his, outcome in line]
            tally.check(f"Pr {prandtl:g} oscillates throughout", cases)
        elif prandtl < 140:
            his_count, ours = sum(his["label"] for his, _ in line), sum(bool(each.label) for _, each in line)
            print(
                f"     Pr {prandtl:g} is not judged: {his_count:.0f} of his {len(line)} oscillate, {ours} of ours"
            )
        else:
            for his, outcome in line:
                errors.append(outcome.quantities["energy"] / his["energy"] - 1)
                energies.append(
                    (abs(errors[-1]) <= 0.005, f"Ra {his['Ra']:g}, Pr {prandtl:g}: {errors[-1]:+.2%}")
                )
            switch = min(his["Ra"] for his, _ in line if his["label"])
            around = [
                hpcflow.label("heated-cavity", Ra=share * switch, Pr=prandtl).label for share in (0.99, 1.01)
            ]
            far = [
                each.label == bool(his["label"]) for his, each in line if abs(his["Ra"] / switch - 1) > 0.01
            ]
            switches.append(
                (around == [False, True] and all(far), f"Pr {prandtl:g}: {around} about Ra {switch:g}")
            )
    tally.check("from Pr 140 up, the energy is within 0.5% of his", energies)
    print(f"     the energies differ by {min(errors):+.2%} to {max(errors):+.2%}")
    tally.check("and the label switches within 1% of his first oscillating Ra", switches)


COMPARISONS = {"channel": channel, "rayleigh-benard": rayleigh_benard, "heated-cavity": heated_cavity}

if __name__ == "__main__":
    given, tally = arguments(__doc__, list(COMPARISONS)), Tally()
    for flow in given.flows:
        his = table(given.data, flow)
        results = hpcflow.sweep(flow, given.data / f"{flow}.csv", given.out / f"published-{flow}")
        rows = list(zip(his, results.samples, strict=True))
        print(f"{flow}: {results.verdict}")
        tally.check(
            "has a label", [(each.label is not None, f"{at}: {each.reason}") for _, (at, each) in rows]
        )
        COMPARISONS[flow]([row for row in rows if row[1].outcome.label is not None], tally)
    tally.exit()
