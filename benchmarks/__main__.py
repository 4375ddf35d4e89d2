"""`python -m benchmarks DATA [NAME...]` prints a Markdown table of the results."""

import argparse
import os
import platform
from importlib import import_module
from pathlib import Path

NAMES = """inference libraries gpu flow hub served novelty deltas standard_metrics truth agreement judging
judged_thesis judge_speed lengths rewards scaling start_up small_import large_warehouse comparison
defects cleaning""".split()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"some of {', '.join(NAMES)}; by default all"
    )
    parser.add_argument("--scale", type=float, default=1.0, help="below 1 for a quick look")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"no benchmark is named {unknown.pop()}")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| work | baseline | capscope | ratio | note |\n|---|---|---|---|---|")
    for name in arguments.names or NAMES:
        for row in import_module(f"benchmarks.{name}").run(arguments.data.absolute(), arguments.scale):
            print(row, flush=True)


if __name__ == "__main__":
    main()
