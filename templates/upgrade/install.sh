#!/bin/bash
# Replaces /usr/bin/$1 with standard input, if all of its $2 bytes arrive.
set -e
new=/usr/bin/.$1.$$
trap 'rm -f "$new"' EXIT
cat >"$new"
[[ $(stat --format %s "$new") == "$2" ]] || { echo "the transfer was cut short" >&2 && exit 1; }
chmod 755 "$new"
sync "$new"
mv "$new" "/usr/bin/$1"
[[ ! -x /usr/sbin/restorecon ]] || restorecon "/usr/bin/$1"
