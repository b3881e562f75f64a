# Its pods are those of pod.yaml.
apiVersion: batch/v1
kind: Job
metadata:
  name: ${name}
spec:
  completionMode: Indexed
  completions: ${count}
  parallelism: ${atOnce}
  # A failed lane is not tried again, and does not stop the others.
  backoffLimitPerIndex: 0
