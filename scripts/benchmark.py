"""Time colorseg beside its peers, with the quality next to each ratio.

    python scripts/benchmark.py DATA [SECTION ...] [--chart FILE] [--gigapixels X]

DATA holds photos/ (large photographs), kodak/, cards/ and bsds500/. Install the extra "benchmark" first. Each row
gives both times from the same run, their ratio, and the target. Everyone gets two threads.
"""

import argparse
import os
from importlib import import_module
from pathlib import Path

SECTIONS = (
    "peers",
    "strong_peers",
    "whole_jobs",
    "robust_fit",
    "estimators",
    "learning",
    "paint_page",
    "check_page",
    "object_tables",
    "decoding",
    "cards",
    "methods",
    "frames",
    "clips",
    "commands",
    "folders",
    "matrix",
    "gigapixel",
    "cluster",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", metavar="section", help=f"any of {', '.join(SECTIONS)}")
    parser.add_argument("--chart", type=Path, help="draw the peers section's times here")
    parser.add_argument("--gigapixels", type=float, default=2, help="size of the gigapixel section's files")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}")
    # Before NumPy loads: settings that pin OpenBLAS to an old processor would handicap the peers.
    for name in [name for name in os.environ if name.startswith("OPENBLAS_")]:
        del os.environ[name]
    os.environ["OMP_NUM_THREADS"] = "2"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    for section in arguments.sections or SECTIONS:
        print(f"\n## {section}\n", flush=True)
        sizes = [arguments.gigapixels] if section == "gigapixel" else []
        measured = import_module(f"benchmarks.{section}").run(arguments.data.resolve(), *sizes)
        if section == "peers" and arguments.chart:
            import_module("benchmarks.chart").draw(measured, arguments.chart)


if __name__ == "__main__":
    main()
