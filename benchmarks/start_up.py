"""How soon the commands that only read answer, beside importing the two libraries that they need."""

import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import CAPSCOPE, Result, best_seconds, cost_of


def run(data: Path, scale: float = 1.0) -> list[Result]:
    outputs = data / "densecap-outputs"
    with tempfile.TemporaryDirectory() as folder:
        warehouse = ["--warehouse", folder]
        references = ["--references", outputs / "train2014_references.json"]
        cost_of([CAPSCOPE, "import", outputs / "train2014_50.results.json", *references, *warehouse])
        baseline = best_seconds([sys.executable, "-c", "import duckdb, typer"])
        commands = {
            "--help": ["--help"],
            'sql "select * from findings"': ["sql", "select * from findings", *warehouse],
            "status": ["status", *warehouse],
        }
        return [
            Result(f"capscope {name}", baseline, best_seconds([CAPSCOPE, *arguments]))
            for name, arguments in commands.items()
        ]
