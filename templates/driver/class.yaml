apiVersion: resource.k8s.io/${draApiVersion}
kind: DeviceClass
metadata:
  name: ${name}
spec:
  selectors:
    - cel:
        expression: ${selector}
