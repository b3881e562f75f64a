#!/bin/bash
# Prints the chain ID of each layer that the node has unpacked.
set -o pipefail
ctr --namespace k8s.io snapshots list | awk '$NF == "Committed" { print $1 }'
