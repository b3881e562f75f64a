# Two sockets. Each has two GPUs and a network card behind one switch, and a disk.
version: 1
nodes:
  - numa: 2
    devices:
      - {kind: gpu, numa: 0, switch: a, count: 2}
      - {kind: nic, numa: 0, switch: a, vfs: 4}
      - {kind: nvme, numa: 0}
      - {kind: gpu, numa: 1, switch: b, count: 2}
      - {kind: nic, numa: 1, switch: b, vfs: 4}
      - {kind: nvme, numa: 1}
