# Values that YAML, Go and JSON each spell in their own way.
apiVersion: v1
kind: ConfigMap
metadata:
  name: NAME-texts
  namespace: NS
  creationTimestamp: null
  labels: {app.kubernetes.io/name: "1"}
data:
  empty: ""
  spaces: "  padded  "
  words: "yes"
  octal: "0644"
  date: "2024-01-01"
  null_word: "null"
  unicode: "é ✓ 😀"
  tab: "a\tb"
  long: one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
  quoted_long: "one: two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen # sixteen"
  script: |
    #!/bin/sh
      echo "<a> & $b"

  trailing: "line \nnext"
  a10: x
  a9: x
  A_b.c: x
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME-web, namespace: NS, annotations: {}}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 10%}}
  template:
    metadata: {labels: {app: web}, creationTimestamp: null}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: web
          image: web:1
          args: []
          ports: [{containerPort: 80}]
          resources: {limits: {cpu: 500m, memory: 1Gi}}
      volumes: [{name: scratch, emptyDir: {}}]
---
apiVersion: v1
kind: Service
metadata: {name: NAME-web, namespace: NS}
spec:
  type: NodePort
  ports: [{port: 80}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: NAME-once, namespace: NS}
spec:
  template:
    spec: {restartPolicy: Never, containers: [{name: once, image: "once:1"}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: NS-NAME}
rules: [{apiGroups: [""], resources: ["*"], verbs: [get]}]
---
apiVersion: NS.example.test/v1
kind: Widget
metadata: {name: NAME, namespace: NS}
spec:
  free: {ratio: 0.25, small: 0.00001, large: 12345678901234, flag: true, nested: [[1, 2], {a: b}]}
