#!/bin/sh
# A configuration of the user's own may have a say.
config=/etc/containerd/config.toml
grep -q io.containerd.nri $config || printf '\n[plugins."io.containerd.nri.v1.nri"]\ndisable = false\n' >>$config
