"""Charts for tests, and a registry that holds them."""

import json
import subprocess
from contextlib import contextmanager

from . import host, waiting
from .cluster import CHECKOUT


def write_chart(folder, *templates):
    """Each template is an object or a text."""
    files = {f"templates/{number}.yaml": item if isinstance(item, str) else json.dumps(item, indent=1) for number, item in enumerate(templates)}
    return host.write_files(folder, {"Chart.yaml": f"{{apiVersion: v2, name: {folder.name}, version: 1.0.0}}", **files})


@contextmanager
def pushed(chart, scratch):
    """Yields the oci:// folder that holds the chart, whose package stays in `scratch`."""
    address = f"127.0.0.1:{host.free_ports()[0]}"
    host.write_files(scratch, {"registry.json": json.dumps({"version": "0.1", "http": {"addr": address}, "storage": {"inmemory": {}}})})
    host.run("helm", "package", chart, "--destination", scratch)
    with subprocess.Popen([CHECKOUT / "build/docker-registry", "serve", scratch / "registry.json"], stderr=subprocess.DEVNULL,
                          stdout=subprocess.DEVNULL) as registry:
        try:
            push = ["helm", "push", "--plain-http", *scratch.glob("*.tgz"), f"oci://{address}/charts"]
            waiting.until("the push", lambda: host.run(*push, status=None).returncode == 0)
            yield push[-1]
        finally:
            registry.kill()
