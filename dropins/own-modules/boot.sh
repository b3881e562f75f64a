#!/bin/sh
# The names put the user's modules in their order. What else they need comes from the kernel's package.
set -e
for module in /var/lib/kci/own-*.ko; do
    for needed in $(modinfo --field depends "$module" | tr , ' '); do
        [ -d "/sys/module/$(echo "$needed" | tr - _)" ] || modprobe "$needed"
    done
    insmod "$module"
done
