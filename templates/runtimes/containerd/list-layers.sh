#!/bin/bash
# Prints the SHA-256 of each blob that an archive may leave out, because the node has it.
ls /var/lib/containerd/io.containerd.content.v1.content/blobs/sha256
