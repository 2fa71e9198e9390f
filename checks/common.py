"""What every check needs: finding programs, comparing JSON and counting results."""

import argparse
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

Json = Any
CHECKS = Path(__file__).resolve().parent


def program(name: str) -> str:
    """An absolute path, since commands run in a temporary folder. Links stay, or a venv would be lost."""
    found = shutil.which(name)
    if not found:
        raise argparse.ArgumentTypeError(f"{name} is not an executable")
    return os.path.abspath(found)


def differences(want: Json, got: Json, path: str = "") -> Iterator[str]:
    """An ellipsis stands for a value that is absent, since None is JSON's null."""
    if isinstance(want, dict) and isinstance(got, dict):
        for key in sorted(want.keys() | got.keys()):
            yield from differences(want.get(key, ...), got.get(key, ...), f"{path}.{key}")
    elif isinstance(want, list) and isinstance(got, list):
        for index, (wanted_item, item) in enumerate(zip_longest(want, got, fillvalue=...)):
            yield from differences(wanted_item, item, f"{path}[{index}]")
    elif type(want) is not type(got) or want != got:
        left, right = ("nothing" if value is ... else json.dumps(value)[:120] for value in (want, got))
        yield f"{path}: want {left}, got {right}"


def report(results: Iterable[tuple[str, list[str]]]) -> int:
    """Prints the faults of each named case, and returns the exit status. It is a failure if no case ran."""
    passed = failed = 0
    for name, faults in results:
        if faults:
            failed += 1
            print(f"FAIL {name}", *faults, sep="\n    ", flush=True)
        else:
            passed += 1
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0
