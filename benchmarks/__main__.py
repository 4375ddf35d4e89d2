"""`python -m benchmarks DATA [NAME...]` prints a Markdown table of the results."""

import argparse
import os
import platform
from importlib import import_module
from pathlib import Path

NAMES = ("inference", "flow", "novelty", "deltas", "standard_metrics", "scaling", "start_up", "small_import")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"some of {', '.join(NAMES)}; by default all"
    )
    parser.add_argument(
        "--scale", type=float, default=1.0, help="below 1 for a quick look; targets hold at 1"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"no benchmark is named {unknown.pop()}")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| work | baseline | capscope | ratio | target | note |\n|---|---|---|---|---|---|")
    for name in arguments.names or NAMES:
        for row in import_module(f"benchmarks.{name}").run(arguments.data.absolute(), arguments.scale):
            target = (
                f"{row['target']:.3g}{'' if row['ratio'] >= row['target'] else ', missed'}"
                if row["target"]
                else ""
            )
            times = f"{row['baseline_seconds']:.3g} s | {row['seconds']:.3g} s | {row['ratio']:.3g}"
            print(f"| {row['work']} | {times} | {target} | {row['note']} |", flush=True)


if __name__ == "__main__":
    main()
