# `kci ports grafana` leads here.
apiVersion: v1
kind: Service
metadata: {name: grafana-nodeport, namespace: monitoring}
spec:
  type: NodePort
  ports: [{port: 3000, nodePort: 30008}]
  selector: {app.kubernetes.io/name: grafana}
