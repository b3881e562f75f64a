# keepalived gives the API's address to one control plane whose API server is ready.
when: {hasControlPlanes: true}
defaults: true
