#!/bin/bash
# Makes the layer with the chain ID $1, on top of $2 unless that is empty. It stays until release-layers.sh has run.
# Standard input has tar archives in overlayfs' own form, and the last one holds only the file $3.
set -euo pipefail
key=kci-$$-$RANDOM
trap 'ctr --namespace k8s.io snapshots remove $key' EXIT
[[ $(ctr --namespace k8s.io snapshots prepare --target /unused $key ${2:+"$2"}) =~ (upperdir=|-t\ bind\ )([^ ,]+) ]]
cd "${BASH_REMATCH[2]}"
tar --extract --ignore-zeros --blocking-factor 2048 --read-full-records --numeric-owner --same-permissions \
    --xattrs --xattrs-include '*' --exclude '.wh.*' --warning no-unknown-keyword --warning no-timestamp
rm "$3"
# The runtimes ignore what a layer says of its root.
[ "$(stat --format %a:%u:%g .)" = 755:0:0 ] || { chown 0:0 . && chmod 00755 .; }
install -D /dev/null "/var/lib/kci/held-layers/$1"
ctr --namespace k8s.io snapshots commit "$1" $key
trap - EXIT
