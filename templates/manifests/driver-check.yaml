# The objects that `kci driver check` makes.
namespace:
  apiVersion: v1
  kind: Namespace
  metadata:
    name: kci-check
    labels: {pod-security.kubernetes.io/enforce: privileged}
account:
  apiVersion: v1
  kind: ServiceAccount
  metadata: {name: check, namespace: kci-check}
  automountServiceAccountToken: false
pod:
  apiVersion: v1
  kind: Pod
  metadata: {name: "${name}", namespace: kci-check}
  spec:
    serviceAccountName: check
    enableServiceLinks: false
    terminationGracePeriodSeconds: 1
    nodeSelector: {kubernetes.io/hostname: "${node}"}
    tolerations: [{operator: Exists}]
    resourceClaims: [{name: "${entry}", resourceClaimName: "${claim}"}]
    containers:
      - name: main
        image: "${image}"
        imagePullPolicy: IfNotPresent
        command: [sh, -c, "trap 'exit 0' TERM; sleep 86400 & wait"]
        resources:
          claims: [{name: "${entry}"}]
