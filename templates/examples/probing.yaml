# A template for a claim, and a pod that runs a command with the claim's devices or with `limits`.
apiVersion: resource.k8s.io/${api}
kind: ResourceClaimTemplate
metadata: {name: "${name}"}
spec:
  spec: {devices: "${devices}"}
---
apiVersion: v1
kind: Pod
metadata: {name: "${name}"}
spec:
  restartPolicy: Never
  securityContext: ${restrictedPod}
  resourceClaims: [{name: devices, resourceClaimTemplateName: "${name}"}]
  containers:
    - name: probe
      image: localhost/kci/tools:v1
      command: ${command}
      securityContext: ${restrictedContainer}
      resources:
        claims: [{name: devices}]
