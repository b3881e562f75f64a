# The driver's workload, in both device modes.
apiVersion: v1
kind: Namespace
metadata:
  name: dra-pci-driver
  labels:
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/warn: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: dra-pci-driver-service-account
  namespace: dra-pci-driver
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: dra-pci-driver-kubeletplugin
  namespace: dra-pci-driver
  labels:
    app.kubernetes.io/name: dra-pci-driver
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: dra-pci-driver
  template:
    metadata:
      labels:
        app.kubernetes.io/name: dra-pci-driver
    spec:
      serviceAccountName: dra-pci-driver-service-account
      priorityClassName: system-node-critical
      # With these two the driver starts before the node is Ready.
      hostNetwork: true
      tolerations:
        - operator: Exists
      enableServiceLinks: false
      terminationGracePeriodSeconds: 5
      containers:
        - name: plugin
          image: localhost/kci/driver:v1
          imagePullPolicy: Never
          command:
            - /usr/bin/kci-dra-driver
            - --mode=${deviceMode}
            - --api-version=${draApiVersion}
            - --kubevirt-legacy=${kubevirtLegacy}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            # Straight to the apiserver, because kube-proxy may not be up yet.
            - name: KUBERNETES_SERVICE_HOST
              value: ${apiHost}
            - name: KUBERNETES_SERVICE_PORT
              value: "6443"
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            # Nothing less may open VFIO groups that appear after the container has started.
            privileged: true
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: vfio, mountPath: /dev/vfio}
            - {name: cdi, mountPath: /var/run/cdi}
            - {name: kci, mountPath: /var/lib/kci}
            - {name: plugin, mountPath: /var/lib/kubelet/plugins/pci.resource.kubevirt.io}
            - {name: plugins-registry, mountPath: /var/lib/kubelet/plugins_registry}
            - {name: device-plugins, mountPath: /var/lib/kubelet/device-plugins}
            - {name: pod-resources, mountPath: /var/lib/kubelet/pod-resources}
      volumes:
        - name: vfio
          hostPath: {path: /dev/vfio, type: DirectoryOrCreate}
        - name: cdi
          hostPath: {path: /var/run/cdi, type: DirectoryOrCreate}
        - name: kci
          hostPath: {path: /var/lib/kci, type: DirectoryOrCreate}
        - name: plugin
          hostPath: {path: /var/lib/kubelet/plugins/pci.resource.kubevirt.io, type: DirectoryOrCreate}
        - name: plugins-registry
          hostPath: {path: /var/lib/kubelet/plugins_registry, type: DirectoryOrCreate}
        - name: device-plugins
          hostPath: {path: /var/lib/kubelet/device-plugins, type: DirectoryOrCreate}
        - name: pod-resources
          hostPath: {path: /var/lib/kubelet/pod-resources, type: DirectoryOrCreate}
