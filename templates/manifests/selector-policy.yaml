# The admission policy through which `kci devices --pod` has the API server evaluate selectors.
# It sees only ConfigMaps with its own label, and those are only ever dry runs.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: "${name}"}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {kci.kubevirt.io/question: "${name}"}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
  variables: ${variables}
  validations: ${validations}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: "${name}"}
spec: {policyName: "${name}", validationActions: [Deny]}
