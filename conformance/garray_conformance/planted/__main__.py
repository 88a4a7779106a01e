"""`python -m garray_conformance.planted`: plant every fault of the rule, and count those that the suite catches."""

from __future__ import annotations

import argparse
import sys

from garray_conformance.planted.faults import FLAWS, FaultyDevice, all_faults
from garray_conformance.planted.trials import Trial, first_failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="plant only the faults whose names hold one of these")
    words = parser.parse_args().words or [""]
    faults = [fault for fault in all_faults() if any(word in str(fault) for word in words)]
    found = dict(zip(faults, first_failures(Trial(FaultyDevice(f), f.should_fail) for f in faults), strict=True))
    for fault, catch in found.items():
        if not (catch and catch.quick):
            print(f"{'Not with --quick' if catch else 'MISSED'}: {fault}")
    print(f"{'flaw':14}{'planted':>9}{'--quick':>9}{'whole':>9}")
    for flaw in (*FLAWS, "all"):
        catches = [catch for fault, catch in found.items() if flaw in (fault.flaw, "all")]
        print(f"{flaw:14}{len(catches):9,}{sum(c.quick for c in catches if c):9,}{sum(map(bool, catches)):9,}")
    return 0 if found and all(found.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
