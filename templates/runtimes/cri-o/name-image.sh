#!/bin/bash
# Gives the image $1 the further name $2.
skopeo --insecure-policy copy --quiet "containers-storage:$1" "containers-storage:$2"
