version: 1
title: Network resources injector
enabledBy: [{KUBEVIRT_DEPLOY_NETWORK_RESOURCES_INJECTOR: true}]
# Its webhook sees every new pod, so it comes after those that give pods their network.
after: [cnao, multus]
release: v1.9.0
baseUrl: https://raw.githubusercontent.com/k8snetworkplumbingwg/network-resources-injector/${release}/deployments
manifests:
  - {url: auth.yaml, sha256: c69f649ccc2b7b3133933f1b35ba176da1615edd17a2e3b64e5008f77e762092}
  - {url: service.yaml, sha256: bf4f095bb025ac8ebe767ba07a2371717d53c2a54cc61bc8ece472f02a63a600}
  - {url: server.yaml, sha256: 18a9635be5494658e02d2a4d7c9b9ef2b93e24449421f395edf3b5bae72269ba}
replaceImages:
  network-resources-injector:latest: ghcr.io/k8snetworkplumbingwg/network-resources-injector:${release}
patches:
  # The API server shows webhooks no certificate of its own.
  - kind: Deployment
    patch: [{op: add, path: /spec/template/spec/containers/0/args/-, value: -insecure}]
