#!/bin/sh
echo written at boot >/etc/lab/late.txt
