"""Score the quality on real jobs, and that of each method, beside plain recipes and peers.

    python scripts/evaluate.py DATA [PART ...] [--split train]

DATA holds bsds500/, cards/, counting/, grabcut/, jobs/, kodak/, measure/ and photos/.
Install the extra "benchmark" first.
"""

import argparse
from importlib import import_module
from pathlib import Path

PARTS = (
    "jobs",
    "learning",
    "checks",
    "robustness",
    "ablation",
    "recipes",
    "counting",
    "regions",
    "smoothing",
    "light",
    "cards",
    "video",
    "cutouts",
    "backdrops",
    "spectral",
    "choosing",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="part", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--split", choices=("train", "val"), default="val")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    for part in arguments.parts or PARTS:
        print(f"\n## {part}\n", flush=True)
        import_module(f"evaluation.{part}").evaluate(arguments.data, arguments.split)


if __name__ == "__main__":
    main()
