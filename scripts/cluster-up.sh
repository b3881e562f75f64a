#!/bin/bash
# Usage: scripts/cluster-up.sh BUILD_COMMAND...
# Builds only what `up` needs, and runs it. On a first run, the node image is built while the driver compiles.
set -euo pipefail

first_run=false
[[ -e build/kci-dra-driver ]] || first_run=true
announce() { if $first_run; then echo "==> $1" >&2; fi; }

announce "Step 1 of 3: compiling kci. The node image and the cluster's first start remain."
"$@" kci
if [[ -n ${KUBEVIRTCI_TOPOLOGY:-}${KUBEVIRT_WITH_SRIOV:-} && $(build/kci plan -o json 2>/dev/null) == *'"igb"'* ]]; then
    scripts/setup.sh sriov
fi
cluster-up/check.sh

announce "Step 2 of 3: building the node image and compiling the driver. The cluster's first start remains."
if $first_run; then
    nice "$@" kci-dra-driver nvme-probe kci-network-policy &
    trap wait EXIT
    cluster-up/cli.sh image build --without-driver >/dev/null
    wait $!
else
    "$@" kci-dra-driver nvme-probe kci-network-policy
fi

announce "Step 3 of 3: starting the cluster."
cluster-up/up.sh
