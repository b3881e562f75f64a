"""Usage: tidy.py BUILD_FOLDER FILE...

Runs clang-tidy on a few units that each include many sources. Nearly all of its time on one source goes into the JSON
and gRPC headers, so this is many times faster than file by file.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# What a line that starts in the first column declares: the first name before a bracket, `=` or a base class.
DECLARED = re.compile(r"^(?!(?:using )?namespace\b|[A-Z_]+\()[A-Za-z\[][^(={;\n]*?(?<![:\w])(\w+(?:::\w+)*)(?: final)?\s*(?:[(={;\[]|: )",
                      re.MULTILINE)
# These would change the meaning of the sources that follow.
LEAKY = re.compile(r"^(using enum |#\s*define CATCH_CONFIG)", re.MULTILINE)


def program_of(text):
    """The top-level folder whose compiler flags a source needs."""
    includes = re.findall(r'^#include "(.+)"', text, re.MULTILINE)
    homes = (ROOT / "dra-driver", ROOT / "tests/unit/driver")
    return "dra-driver" if any((home / name).exists() for home in homes for name in includes) else "gocli-port"


def flags_of(program, build):
    """The definitions and include folders of a program's targets. GCC's precompiled header is of no use to clang."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        if words[words.index("-o") + 1].startswith("dra-driver/") != (program == "dra-driver"):
            continue
        for word, following in zip(words, words[1:]):
            if word == "-isystem":
                flags[word + following] = None
            elif word.startswith(("-D", "-I")):
                flags[word] = None
    # A unit mixes layers, so it gets their one parent folder in place of the folder of each.
    return ["-std=c++20", f"-I{ROOT}/gocli-port", *(flag for flag in flags if "/layers/" not in flag)]


def make_units(sources):
    """Lists of sources by program, in which no two declare the same name."""
    units = []
    for source in sorted(sources):
        text = source.read_text()
        names = set(DECLARED.findall(text))
        # Tests and subcommands name their private functions after what other layers export.
        group = "tests" if ROOT / "tests" in source.parents else source.parent.name == "cli"
        key = (program_of(text), source if LEAKY.search(text) else group)
        unit = next((unit for unit in units if unit["key"] == key and not unit["names"] & names), None)
        if unit is None:
            unit = {"key": key, "names": set(), "sources": []}
            units.append(unit)
        unit["names"] |= names
        unit["sources"].append(source)
    return sorted(((unit["key"][0], unit["sources"]) for unit in units), key=lambda unit: -len(unit[1]))


def tidy(sources, flags):
    start = time.monotonic()
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        unit.write("".join(f'#include "{source}"\n' for source in sources))
        unit.flush()
        result = subprocess.run(
            ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", "--header-filter=.*", unit.name, "--", *flags],
            capture_output=True, text=True, check=False)
    clash = "[clang-diagnostic-error]" in result.stdout and len(sources) > 1
    verdict = "do not compile together, so they are split" if clash else "failed" if result.returncode else "passed"
    print(f"clang-tidy: {len(sources)} from {sources[0].relative_to(ROOT)} {verdict} ({time.monotonic() - start:.0f} s)", flush=True)
    if clash:
        half = len(sources) // 2
        return all([tidy(sources[:half], flags), tidy(sources[half:], flags)])
    if result.returncode:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main(build, *files):
    units = make_units(Path(file).resolve() for file in files if file.endswith(".cpp"))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda unit: tidy(unit[1], flags_of(unit[0], Path(build))), units))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
