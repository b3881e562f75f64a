#!/bin/sh
set -e
insmod /var/lib/kci/101-kci_identity.ko
kci-apply-models
