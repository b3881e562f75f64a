#!/bin/sh
systemctl start --no-block kci-network-policy
