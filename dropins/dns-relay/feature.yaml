# CoreDNS has no IPv4 address then, and the uplink's resolver may have no other. So node01 passes its questions on.
when: {KUBEVIRT_SINGLE_STACK: true, KUBEVIRTCI_OFFLINE: false}
