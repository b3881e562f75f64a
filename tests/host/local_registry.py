"""Debian's docker-registry on 127.0.0.1."""

import json
import re
import socket
import subprocess
from contextlib import contextmanager

from sandbox import CHECKOUT, wait_until

USER, PASSWORD = "ci", "s3cret"
PASSWORD_HASH = "$2y$05$hiJtO2ZPcLdp/e/pc2JLqOnRCa4S2Uj2XxCfb1q8MNe9QBSIZsxye"


@contextmanager
def local_registry(folder, with_password=False):
    """Yields its HOST:PORT."""
    folder.mkdir()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    config = {"version": "0.1", "http": {"addr": address}, "storage": {"filesystem": {"rootdirectory": str(folder / "data")}}}
    if with_password:
        (folder / "htpasswd").write_text(f"{USER}:{PASSWORD_HASH}\n")
        config["auth"] = {"htpasswd": {"realm": "kci", "path": str(folder / "htpasswd")}}
    (folder / "config.json").write_text(json.dumps(config))
    command = [CHECKOUT / "build/docker-registry", "serve", folder / "config.json"]
    with open(folder / "log", "w") as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            wait_until(lambda: re.search("listening on", (folder / "log").read_text()))
            yield address
        finally:
            server.kill()
