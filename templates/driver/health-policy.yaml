# With ResourceHealthStatus, the kubelets of 1.34 and 1.35 can list a device twice in a pod's status. The API server
# refuses such a status, so the pod would keep its last one for good. This drops the repeats, as later kubelets do.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: kci-device-health}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/status]}
  matchConditions:
    - name: repeats-a-device
      expression: >-
        object.status.?containerStatuses.orValue([]).exists(container,
          container.?allocatedResourcesStatus.orValue([]).exists(claim,
            claim.?resources.orValue([]).exists(device,
              !claim.resources.exists_one(other, other.resourceID == device.resourceID))))
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        # Each list is walked from its end, so that no removal moves the next one. This CEL can flatten only text.
        expression: >-
          object.status.containerStatuses.transformList(c, container,
            container.?allocatedResourcesStatus.orValue([]).transformList(a, claim,
              claim.?resources.orValue([]).transformList(i, device, size(claim.resources) - 1 - i)
                .filter(d, claim.resources.exists(e, other, e < d && other.resourceID == claim.resources[d].resourceID))
                .map(d, "/status/containerStatuses/%d/allocatedResourcesStatus/%d/resources/%d".format([c, a, d]))
                .join(" ")
            ).join(" ")
          ).join(" ").split(" ").filter(path, path != "").map(path, JSONPatch{op: "remove", path: path})
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: kci-device-health}
spec: {policyName: kci-device-health}
