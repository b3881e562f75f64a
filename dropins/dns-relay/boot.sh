#!/bin/sh
set -e
[ "$(cat /etc/hostname)" = node01 ] || exit 0
resolver=$(sed -n '/^nameserver/{s/.* //p;q}' /etc/resolv.conf)
relay() {
    systemd-run --no-block --unit "kci-dns-$1" --property Restart=always \
        socat -t 5 -T 10 "$2:53,bind=[fd00::101],reuseaddr,fork" "$1:$resolver:53"
}
relay UDP UDP6-RECVFROM
relay TCP TCP6-LISTEN
