# A component exits when it cannot renew its lease, and an emulated API server on a busy host stalls for longer than the usual 10 s.
when: {accel: tcg}
defaults: true
controllerManager:
  flags: &leases {leader-elect-lease-duration: 150s, leader-elect-renew-deadline: 140s, leader-elect-retry-period: 4s}
scheduler:
  flags: *leases
