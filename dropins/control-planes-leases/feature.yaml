# Shorter than those of `long-leases`, which it comes before: no pod is scheduled until a lost leader's lease has run out.
when: {hasControlPlanes: true, accel: tcg}
defaults: true
controllerManager:
  flags: &leases {leader-elect-lease-duration: 60s, leader-elect-renew-deadline: 50s}
scheduler:
  flags: *leases
