apiVersion: batch/v1
kind: Job
metadata:
  name: ${name}
spec:
  completionMode: Indexed
  completions: ${count}
  parallelism: ${count}
  # A failed lane is not tried again, and does not stop the others.
  backoffLimitPerIndex: 0
  template:
    spec:
      restartPolicy: Never
      activeDeadlineSeconds: ${seconds}
      terminationGracePeriodSeconds: 120
      automountServiceAccountToken: false
      securityContext:
        seccompProfile: {type: RuntimeDefault}
        # So that the nodes can ping outside addresses.
        sysctls: [{name: net.ipv4.ping_group_range, value: "0 2147483647"}]
      containers:
        - name: lane
          image: ${image}
          # The arguments are the lanes' names, and the pod's index picks one.
          command: [sh, -ec, 'shift "$JOB_COMPLETION_INDEX"; exec kci lane run "$0" "$1"', "${file}"]
          args: ${lanes}
          env:
            - {name: ARTIFACTS, value: /scratch/artifacts}
            - {name: KUBEVIRTCI_STATE_DIR, value: /scratch/state}
            - {name: KUBEVIRTCI_WARM, value: "${warm}"}
            - {name: KUBEVIRTCI_CACHE_FROM, value: "${cacheFrom}"}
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
