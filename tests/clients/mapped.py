"""Tells the harness which HIP runtime a client ended up with."""

from pathlib import Path


def print_hip_libraries() -> None:
    mappings = Path("/proc/self/maps").read_text().splitlines()
    for path in {line.split(maxsplit=5)[-1] for line in mappings if "libamdhip64" in line}:
        print("mapped", path)
