# The pod of a Job, be it exported or sent by `lane run --on`.
restartPolicy: Never
activeDeadlineSeconds: ${seconds}
terminationGracePeriodSeconds: 120
automountServiceAccountToken: false
# So that the pod's first process reaps the VMs that have ended.
shareProcessNamespace: true
securityContext:
  seccompProfile: {type: RuntimeDefault}
  # So that the nodes can ping outside addresses.
  sysctls: [{name: net.ipv4.ping_group_range, value: "0 2147483647"}]
containers:
  - name: lane
    image: ${image}
    command: ${command}
    env:
      - {name: ARTIFACTS, value: /scratch/artifacts}
      - {name: KUBEVIRTCI_STATE_DIR, value: /scratch/state}
    resources:
      requests: {cpu: "${cpus}", memory: "${memory}"}
      limits: {memory: "${memory}"}
    securityContext:
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
    volumeMounts:
      - {name: scratch, mountPath: /scratch}
volumes:
  - {name: scratch, emptyDir: {}}
