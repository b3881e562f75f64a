#!/bin/sh
[ "$(cat /etc/hostname)" != node01 ] || systemctl start --no-block kci-load-balancer
