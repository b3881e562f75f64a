# Two nodes, each with one network card.
version: 1
nodes:
  - count: 2
    devices: [{kind: nic, vfs: 7}]
