# A warm entry stores a digest of its family, so that digest must stay what the releases computed. It is taken from the plan with
# these two changes. A node that starts from an entry with other files boots, and writes its components' flags anew.
without: [dns-relay, dra-health-policy, load-balancer, long-leases, network-policy, nri, sealed-runc, sound-card,
  timer-slack, vfio-device-files, within-memory]
with:
  - kubelet: {flags: {housekeeping-interval: 60s}}
    controllerManager: {flags: {leader-elect: false}}
    scheduler: {flags: {leader-elect: false}}
  - when: {accel: tcg}
    apiServer:
      flags: {enable-priority-and-fairness: false, etcd-count-metric-poll-period: 0s, etcd-db-metric-poll-interval: 0s}
