#!/usr/bin/python3
"""A test program with Ginkgo's flags and report. tests.json beside it maps each test's name to a script, which is the test.

A script's status says how the test ends: 0 passes, 77 skips, 78 fails the suite's set-up, 79 crashes, 80 passes and then fails the clean-up,
and any other fails. A name with a + before it is that of a second test.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(sys.argv[0]).parent
flags = dict(word.lstrip("-").partition("=")[::2] for word in sys.argv[1:])
if "list-images" in flags:
    print((HERE / "images.txt").read_text())
    sys.exit(0)


def spec(state, kind="It", name="", message=None):
    container, _, leaf = name.partition(" ")
    return {"LeafNodeType": kind, "State": state, "ContainerHierarchyTexts": [container, ""], "LeafNodeText": leaf,
            "LeafNodeLabels": ["Serial"] * ("alone" in name), **({"Failure": {"Message": message}} if message else {})}


specs = [spec("passed", "BeforeSuite")]
for name, script in json.loads((HERE / "tests.json").read_text()).items():
    name = name.lstrip("+")
    if not re.search(flags["ginkgo.focus"], f"The suite {name}") or flags.get("ginkgo.label-filter", "") not in name:
        specs.append(spec("skipped", name=name))
        continue
    variables = {**os.environ, "PATH": "/usr/bin:/bin", "HERE": str(HERE), "FLAGS": " ".join(sys.argv[1:])}
    status = 0 if "ginkgo.dry-run" in flags else subprocess.run(["/bin/bash", "-ec", script], env=variables).returncode
    if status == 79:
        print("panic: nil pointer", flush=True)
        os.abort()
    if status == 78:
        specs += [spec("failed", "BeforeSuite", message="no schedulable node"), spec("skipped", name=name)]
    elif status == 80:
        specs += [spec("passed", name=name), spec("failed", "AfterSuite", message="a namespace stays")]
    else:
        state = {0: "passed", 77: "skipped"}.get(status, "failed")
        specs.append(spec(state, name=name, message=status and f"status {status}"))
Path(flags["ginkgo.json-report"]).write_text(json.dumps([{"SuiteDescription": "The suite", "SpecReports": specs}]))
sys.exit(any(entry["State"] == "failed" for entry in specs))
