lanes:
  - name: soak
    command: /usr/bin/python3 -m pytest tests/cluster/in_lane/test_soak.py
    timeout: 2h
    settings:
      KUBEVIRTCI_DRA: true
      KUBEVIRTCI_OFFLINE: true
      KUBEVIRT_PROVIDER_EXTRA_ARGS: --nvme 64M --nvme 64M --nvme 64M --nvme 64M --nvme 64M
