# Its pod is that of pod.yaml, and fails only if it is lost. How the lane has ended is among its results.
apiVersion: batch/v1
kind: Job
metadata:
  name: ${name}
  annotations: {kci.kubevirt.io/lane: "${lane}"}
spec:
  backoffLimit: ${restarts}
  # These two remove the Job of a runner that was killed, even if its pod never starts.
  activeDeadlineSeconds: ${allSeconds}
  ttlSecondsAfterFinished: 60
  template:
    spec:
      # The pod of a node that has died must be replaced before the runner gives up.
      tolerations:
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 60}
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 60}
