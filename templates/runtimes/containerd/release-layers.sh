#!/bin/bash
# Leaves the layers of unpack-layer.sh to the images that use them, so that they go with those. A killed load's go too.
shopt -s nullglob
for mark in /var/lib/kci/held-layers/*; do
    # It fails for a layer that was never finished.
    ctr --namespace k8s.io snapshots label "${mark##*/}" containerd.io/gc.root= &>/dev/null
    rm "$mark"
done
