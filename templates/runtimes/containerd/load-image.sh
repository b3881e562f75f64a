#!/bin/bash
# Loads the plain tar archive on standard input, and prints the name of each image in it.
# $1 is the name for an archive that holds none, or empty.
# Without --local, containerd 2 prints progress bars in place of the names.
# Without --platform, it also wants the blobs for 386, which `docker save` lists and leaves out.
set -o pipefail
ctr --namespace k8s.io images import --local --platform linux/amd64 ${1:+"--index-name=$1"} - |
    awk '$1 == "unpacking" && $2 !~ /^import-/ { print $2 }'
