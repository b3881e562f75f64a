#!/bin/bash
# Prints the SHA-256 of each blob that an archive may leave out, because the node has it.
jq --raw-output '.[] | (."compressed-diff-digest", ."diff-digest") // empty | ltrimstr("sha256:")' \
    /var/lib/containers/storage/overlay-layers/layers.json
