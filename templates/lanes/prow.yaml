# One job. Prow's decoration checks the repository out and sets ARTIFACTS.
name: ${name}
decorate: true
decoration_config:
  timeout: ${minutes}m
  grace_period: 2m
spec:
  securityContext:
    # So that the nodes can ping outside addresses.
    sysctls: [{name: net.ipv4.ping_group_range, value: "0 2147483647"}]
  containers:
    - image: ${image}
      command: ${command}
      resources:
        requests: {cpu: "${cpus}", memory: "${memory}"}
        limits: {memory: "${memory}"}
