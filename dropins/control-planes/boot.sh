#!/bin/sh
case $(cat /etc/hostname) in node0[123]) systemctl start --no-block kci-keepalived ;; esac
