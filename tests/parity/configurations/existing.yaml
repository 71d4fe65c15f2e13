# Objects that neither tool makes: the data sources read them, and the patches patch them.
apiVersion: v1
kind: Namespace
metadata: {name: NS, labels: {team: a}, annotations: {example.test/note: b}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: NS}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web, namespace: NS}
automountServiceAccountToken: false
imagePullSecrets: [{name: registry}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web, namespace: NS, labels: {theirs: "0"}}
data: {theirs: é}
binaryData: {bytes: AP8=}
---
apiVersion: v1
kind: Secret
metadata: {name: web, namespace: NS}
stringData: {theirs: é}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: NS}
spec: {type: NodePort, selector: {app: web}, ports: [{name: web, port: 80, targetPort: web}]}
---
apiVersion: v1
kind: Endpoints
metadata: {name: web, namespace: NS}
subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{name: web, port: 80}]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web, namespace: NS}
addressType: IPv4
endpoints: [{addresses: [192.0.2.1], conditions: {ready: true}}]
ports: [{name: web, port: 80, appProtocol: http}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: NS}
spec:
  tls: [{hosts: [web.example.test], secretName: web}]
  rules:
  - host: web.example.test
    http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: web, namespace: NS}
spec: {accessModes: [ReadWriteOnce], storageClassName: NS, resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: NS}
spec:
  serviceAccountName: web
  containers: [{name: app, image: "web:1", env: [{name: A, value: b}], ports: [{containerPort: 80}]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: NS}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      initContainers: [{name: prepare, image: "web:1"}]
      containers: [{name: app, image: "web:1", env: [{name: THEIRS, value: "0"}]}]
---
apiVersion: v1
kind: Node
metadata: {name: NS, labels: {pool: NS}}
spec: {providerID: "example://one", taints: [{key: theirs, value: "0", effect: NoSchedule}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: NS}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: NS}
provisioner: example.test/disks
parameters: {type: fast}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: NS}
webhooks:
- name: never.example.test
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {url: "https://127.0.0.1:1/"}
  rules: [{apiGroups: [never.example.test], apiVersions: [v1], operations: [CREATE], resources: [things]}]
