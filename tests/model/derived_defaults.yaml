# Forms of one object, chosen for defaults that the server derives from another field, and then never again.
# Each form is applied after each other form of its family.
#   typed: false  the provider's block has another shape, or requires the field, so only a manifest is tried
pull-policy:
  apiVersion: apps/v1
  kind: Deployment
  base:
    spec/selector: &selector {matchLabels: {app: web}}
    spec/template/metadata: &labelled {labels: {app: web}}
  forms:
    pinned: {"spec/template/spec/containers[app]": {image: "web:1"}}
    latest: {"spec/template/spec/containers[app]": {image: "web:latest"}}
    declared: {"spec/template/spec/containers[app]": {image: "web:1", imagePullPolicy: Never}}
init-pull-policy:
  apiVersion: batch/v1
  kind: CronJob
  base:
    spec/schedule: "@daily"
    spec/jobTemplate/metadata: *labelled
    spec/jobTemplate/spec/template/metadata: *labelled
    spec/jobTemplate/spec/template/spec: {restartPolicy: Never, containers: [{name: app, image: "web:1"}]}
  forms:
    pinned: {"spec/jobTemplate/spec/template/spec/initContainers[init]": {image: "localhost:5000/tool:1"}}
    untagged: {"spec/jobTemplate/spec/template/spec/initContainers[init]": {image: "localhost:5000/tool"}}
strategy:
  apiVersion: apps/v1
  kind: Deployment
  base: &workload
    spec/selector: *selector
    spec/template/metadata: *labelled
    spec/template/spec/containers: [{name: app, image: "web:1"}]
  forms:
    default: {}
    recreate: {spec/strategy: {type: Recreate}}
    surge: {spec/strategy: {rollingUpdate: {maxSurge: 50%}}}
daemon-strategy:
  apiVersion: apps/v1
  kind: DaemonSet
  typed: false
  base: *workload
  forms:
    default: {}
    on-delete: {spec/updateStrategy: {type: OnDelete}}
stateful-strategy:
  apiVersion: apps/v1
  kind: StatefulSet
  base: {<<: *workload, spec/serviceName: web}
  forms:
    default: {}
    on-delete: {spec/updateStrategy: {type: OnDelete}}
    partition: {spec/updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 2}}}
account-alias:
  apiVersion: apps/v1
  kind: Deployment
  base: *workload
  forms:
    none: {}
    one: {spec/template/spec/serviceAccountName: one}
    two: {spec/template/spec/serviceAccountName: two}
volume-source:
  apiVersion: apps/v1
  kind: Deployment
  base: *workload
  forms:
    implied: {"spec/template/spec/volumes[files]": {}}
    settings: {"spec/template/spec/volumes[files]": {configMap: {name: settings}}}
controller-labels:
  apiVersion: v1
  kind: ReplicationController
  typed: false
  base: {spec/template/spec/containers: [{name: app, image: "web:1"}]}
  forms:
    web: {spec/template/metadata: *labelled}
    api: {spec/template/metadata: {labels: {app: api}}}
completions:
  apiVersion: batch/v1
  kind: Job
  base:
    spec/template/metadata: *labelled
    spec/template/spec: {restartPolicy: Never, containers: [{name: app, image: "web:1"}]}
  forms:
    once: {}
    queue: {spec/parallelism: 2}
policy-types:
  apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  typed: false
  base: {spec/podSelector: *selector}
  forms:
    closed: {}
    egress: {spec/egress: [{ports: [{port: 53}]}]}
    declared: {spec/policyTypes: [Egress]}
headless:
  apiVersion: v1
  kind: Service
  base: {"spec/ports[http]": {port: 80}}
  forms:
    bare: {spec/clusterIP: None}
    selecting: {spec/clusterIP: None, spec/selector: {app: web}}
    addressed: {spec/selector: {app: web}}
service-type:
  apiVersion: v1
  kind: Service
  base: {"spec/ports[http]": {port: 80}}
  forms:
    inside: {}
    node-port: {spec/type: NodePort}
    balanced: {spec/type: LoadBalancer, spec/externalTrafficPolicy: Local}
    alias: {spec/type: ExternalName, spec/externalName: localhost}
target-port:
  apiVersion: v1
  kind: Service
  forms:
    same: {"spec/ports[http]": {port: 80}}
    moved: {"spec/ports[http]": {port: 81}}
    declared: {"spec/ports[http]": {port: 80, targetPort: web}}
affinity:
  apiVersion: v1
  kind: Service
  base: {"spec/ports[http]": {port: 80}}
  forms:
    none: {}
    sticky: {spec/sessionAffinity: ClientIP}
    brief: {spec/sessionAffinity: ClientIP, spec/sessionAffinityConfig: {clientIP: {timeoutSeconds: 5}}}
default-limits:
  apiVersion: v1
  kind: LimitRange
  typed: false
  forms:
    low: {spec/limits: [{type: Container, max: {cpu: "1"}}]}
    high: {spec/limits: [{type: Container, max: {cpu: "2"}}]}
default-metric:
  apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  typed: false
  base: {spec/maxReplicas: 5, spec/scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
  forms:
    default: {}
    memory: {spec/metrics: [{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}]}
    slow: {spec/behavior: {scaleDown: {stabilizationWindowSeconds: 60}}}
string-data:
  apiVersion: v1
  kind: Secret
  forms:
    one: {stringData: {a: "1"}}
    two: {stringData: {b: "2"}, type: example.test/a}
