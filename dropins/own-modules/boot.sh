#!/bin/sh
# The names put the user's modules in their order. What else they need comes from the kernel's package.
set -e
for module in /var/lib/kci/own-*.ko; do
    # The disk may come from a warm entry that had other modules.
    grep -qxF "$module" /var/lib/kci/own-modules || { rm "$module" && continue; }
    for needed in $(modinfo --field depends "$module" | tr , ' '); do
        [ -d "/sys/module/$(echo "$needed" | tr - _)" ] || modprobe "$needed"
    done
    insmod "$module"
done
