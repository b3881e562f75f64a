# `make test-lanes` runs these lanes, and `make soak` those of soak.yaml.
command: cd tests/cluster/in_lane && /usr/bin/python3 -m pytest --verbose --junitxml "$ARTIFACTS/junit.xml" $SUITES
timeout: 2h
settings: {KUBEVIRTCI_DRA: true, KUBEVIRTCI_OFFLINE: true}
env: {SUITES: test_provider.py test_behaviours.py}
lanes:
  - name: dra
    providers: [k8s-1.34, k8s-1.33, k8s-1.32, k8s-1.30]
    settings: {KUBEVIRTCI_DROPINS: tests/cluster/in_lane/dropins}
  - name: dra-k8s-1.31
    providers: k8s-1.31
    settings: {KUBEVIRTCI_DROPINS: tests/cluster/in_lane/dropins, K8S_FEATURE_GATES: DRAControlPlaneController=true}
  - name: lab
    env: {SUITES: test_runtime.py test_lab.py}
  - name: device-plugin-k8s-1.34
    settings: {KUBEVIRTCI_DEVICE_MODE: device-plugin}
    env: {SUITES: test_device_plugin.py}
  # On these the DRA gate is off, which shows that the mode needs none.
  - name: device-plugin
    providers: [k8s-1.33, k8s-1.32, k8s-1.31, k8s-1.30]
    settings: {KUBEVIRTCI_DEVICE_MODE: device-plugin, KUBEVIRTCI_DRA: null}
    env: {SUITES: test_device_plugin.py}
