# Only a comment
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: script
  namespace: ${namespace}
data:
  run.sh: |
    echo "$${HOME:-/}" 100%%{x}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: web
  namespace: ${namespace}
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: web}
