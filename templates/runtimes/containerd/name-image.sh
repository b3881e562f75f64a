#!/bin/bash
# Gives the image $1 the further name $2.
ctr --namespace k8s.io images tag --force "$1" "$2"
