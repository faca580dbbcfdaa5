"""Fails if an interface has lost or changed a recorded line, or gained one that is not recorded."""

import argparse
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from . import cli, python, r, reports, rust
from .build import ROOT

INTERFACES: dict[str, Callable[[], Iterable[str]]] = {
    "rust": rust.lines,
    "cli": cli.lines,
    "reports": reports.lines,
    "python": python.lines,
    "r": r.lines,
}


def holds(name: str, record: bool) -> bool:
    listing = Path("compatibility", "listings", f"{name}.txt")
    recorded = set((ROOT / listing).read_text(encoding="utf-8").splitlines())
    found = set(INTERFACES[name]())
    lost, added = sorted(recorded - found), sorted(found - recorded)
    for mark, lines in [("-", lost), ("+", added)]:
        for line in lines:
            print(mark, line)
    if lost:
        print(f"{listing}: the lines marked - are gone or changed, which breaks users. Bring them back.")
    elif added and record:
        (ROOT / listing).write_text("".join(f"{line}\n" for line in sorted(found)), encoding="utf-8")
        print(f"{listing}: recorded")
    elif added:
        print(f"{listing}: the lines marked + are new. To support them for good, run")
        print(f"    .tools/venv/bin/python -m compatibility --record {name}")
    else:
        print(f"{listing}: all {len(found)} lines hold")
    return not lost and (record or not added)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m compatibility", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(INTERFACES)}; by default all")
    parser.add_argument("--record", action="store_true", help="add the new lines; none is ever removed")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(INTERFACES):
        parser.error(f"there is no interface named {min(unknown)}")
    results = [holds(name, arguments.record) for name in arguments.names or INTERFACES]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
