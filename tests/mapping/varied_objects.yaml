# Objects of every kind that has server defaults, as a person would write them: nothing here is a default.
apiVersion: v1
kind: List
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, labels: {app: web}}
  spec:
    selector: &selector {matchLabels: {app: web}}
    template:
      metadata: &labelled {labels: {app: web}}
      spec:
        serviceAccountName: web
        initContainers:
        - {name: pinned, image: "localhost:5000/tool@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"}
        - {name: untagged, image: "localhost:5000/tool"}
        - {name: cached, image: "tool:latest", imagePullPolicy: IfNotPresent}
        containers:
        - name: web
          image: nginx:1.27
          args: ["--greeting=${HOME} %{ok} \"quoted\" \\"]
          ports: [{containerPort: 80}, {containerPort: 53, protocol: UDP}]
          env:
          - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
          - {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: password}}}
          envFrom: [{configMapRef: {name: settings}}]
          livenessProbe: {httpGet: {port: 80}}
          readinessProbe: {grpc: {port: 81}, periodSeconds: 5}
          lifecycle: {preStop: {httpGet: {port: 80, path: /stop}}}
          resources: {limits: {cpu: 500m}}
          securityContext: {readOnlyRootFilesystem: true}
          volumeMounts: [{name: settings, mountPath: /etc/web}]
        volumes:
        - {name: settings, configMap: {name: settings}}
        - {name: keys, secret: {secretName: keys, defaultMode: 0400}}
        - {name: scratch, emptyDir: {}}
        - {name: host, hostPath: {path: /var/log}}
        - {name: data, persistentVolumeClaim: {claimName: data}}
        - {name: about, downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}}
        - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
        - {name: disk, azureDisk: {diskName: d, diskURI: "https://localhost/d.vhd"}}
        - {name: block, rbd: {monitors: ["127.0.0.1:6789"], image: i}}
        - {name: target, iscsi: {targetPortal: "127.0.0.1", iqn: "iqn.2001-04.com.example:storage", lun: 0}}
        - name: brief
          ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: tuned}
  spec:
    replicas: 0
    strategy: {rollingUpdate: {maxSurge: 1}}
    selector: *selector
    template: &template
      metadata: *labelled
      spec: {containers: &containers [{name: main, image: "app:1"}]}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: db}
  spec:
    serviceName: headless
    selector: *selector
    template: *template
    volumeClaimTemplates:
    - metadata: {name: data}
      spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: unpartitioned}
  spec: {serviceName: headless, selector: *selector, template: *template, updateStrategy: {type: RollingUpdate}}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: partitioned}
  spec:
    serviceName: headless
    selector: *selector
    template: *template
    updateStrategy: {rollingUpdate: {partition: 2}}
- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {selector: *selector, template: *template}}
- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: set}, spec: {selector: *selector, template: *template}}
- {apiVersion: v1, kind: ReplicationController, metadata: {name: old}, spec: {selector: {app: web}, template: *template}}
- {apiVersion: v1, kind: PodTemplate, metadata: {name: pattern}, template: *template}
- apiVersion: v1
  kind: Pod
  metadata: {name: lone}
  spec:
    hostNetwork: true
    tolerations: [{key: spot, operator: Exists}]
    containers: [{name: main, image: "app:1", ports: [{containerPort: 8080}], resources: {limits: {cpu: "1"}}}]
- apiVersion: batch/v1
  kind: Job
  metadata: {name: once}
  spec: {template: &task {spec: {restartPolicy: Never, containers: *containers}}}
- {apiVersion: batch/v1, kind: Job, metadata: {name: queue}, spec: {parallelism: 1, template: *task}}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: indexed, labels: {a: b}}
  spec:
    completionMode: Indexed
    completions: 1
    parallelism: 3
    template: *task
- {apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly}, spec: {schedule: "0 3 * * *", jobTemplate: {spec: {template: *task}}}}
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata: {name: web}
  spec:
    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: tuned}
    maxReplicas: 5
    behavior: {scaleDown: {stabilizationWindowSeconds: 60, policies: [{type: Pods, value: 1, periodSeconds: 60}]}}
- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}
- {apiVersion: v1, kind: Service, metadata: {name: headless}, spec: {clusterIP: None, ports: [{port: 80, targetPort: http}]}}
- apiVersion: v1
  kind: Service
  metadata: {name: public}
  spec: {type: LoadBalancer, externalTrafficPolicy: Local, sessionAffinity: ClientIP, ports: [{port: 443, targetPort: 8443}]}
- {apiVersion: v1, kind: Service, metadata: {name: alias}, spec: {type: ExternalName, externalName: localhost}}
- {apiVersion: v1, kind: Endpoints, metadata: {name: manual}, subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]}
- apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  metadata: {name: manual}
  addressType: IPv4
  endpoints: [{addresses: [192.0.2.1]}]
  ports: [{port: 80}]
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata: {name: web}
  spec:
    tls: [{secretName: keys}]
    rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]
- apiVersion: networking.k8s.io/v1
  kind: IngressClass
  metadata: {name: varied}
  spec: {controller: example.test/ingress, parameters: {kind: Settings, name: all}}
- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  metadata: {name: dns}
  spec: {podSelector: {}, egress: [{ports: [{port: 53}]}]}
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: settings, annotations: {example.test/note: "${x}"}}
  data:
    run.sh: |
      #!/bin/sh
      	echo "${HOME}" %{x} $${y} \n
      EOT
    unfinished: "one\ntwo"
    windows: "one\r\ntwo\r\n"
    empty: ""
    "1": é
  binaryData: {blob: /wD+}
- {apiVersion: v1, kind: Secret, metadata: {name: keys}, data: {password: aHVudGVyMg==, blob: /wD+}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: web}, imagePullSecrets: [{name: keys}]}
- {apiVersion: v1, kind: Namespace, metadata: {name: varied}}
- {apiVersion: v1, kind: Node, metadata: {name: varied}}
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: all}, spec: {hard: {secrets: "100"}}}
- apiVersion: v1
  kind: LimitRange
  metadata: {name: all}
  spec: {limits: [{type: Container, max: {cpu: "2"}, min: {memory: 1Mi}}]}
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: *claim}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: varied}
  spec: {accessModes: [ReadOnlyMany], capacity: {storage: 1Gi}, hostPath: {path: /data}, storageClassName: varied}
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: varied}, provisioner: example.test/disk}
- {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: varied}, spec: {attachRequired: false}}
- {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, metadata: {name: varied}, driverName: d, parameters: {a: b}}
- {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1, selector: *selector}}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: varied}, value: 0}
- {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: varied}, handler: runc}
- {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: held}, spec: {leaseDurationSeconds: 5}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: {name: reader}
  rules: &rules [{apiGroups: [""], resources: [pods], verbs: [get]}]
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: varied}, rules: *rules}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: reader}
  roleRef: {kind: Role, name: reader}
  subjects: [{kind: ServiceAccount, name: web}, {kind: User, name: someone}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: varied}
  roleRef: {kind: ClusterRole, name: varied}
  subjects: [{kind: Group, name: nobody}]
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata: {name: varied}
  webhooks: &webhooks
  - name: hook.example.test
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: "https://127.0.0.1:1/"}
    rules: &nothing [{apiGroups: [nothing.example.test], apiVersions: [v1], operations: [CREATE], resources: [things]}]
- {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: varied}, webhooks: *webhooks}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata: {name: varied}
  spec: {matchConstraints: {resourceRules: *nothing}, validations: [{expression: "true", message: never}]}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata: {name: varied}
  spec: {policyName: varied, validationActions: [Audit]}
- apiVersion: apiregistration.k8s.io/v1
  kind: APIService
  metadata: {name: v1.varied.example.test}
  spec: {group: varied.example.test, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {name: none, namespace: none}}
- apiVersion: flowcontrol.apiserver.k8s.io/v1
  kind: FlowSchema
  metadata: {name: varied}
  spec: {priorityLevelConfiguration: {name: varied}}
- apiVersion: flowcontrol.apiserver.k8s.io/v1
  kind: PriorityLevelConfiguration
  metadata: {name: varied}
  spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {queues: 32}}}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: varied}, spec: {}}
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaim
  metadata: {name: device}
  spec: &devices {devices: {requests: [{name: one, exactly: {deviceClassName: varied}}]}}
- {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: device}, spec: {spec: *devices}}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: gadgets.defaults.example.test}
  spec:
    group: defaults.example.test
    scope: Namespaced
    names: {kind: Gadget, plural: gadgets}
    versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: {type: integer, default: 1}
                paused: {type: boolean, default: false}
                tuning: {type: object, default: {}, properties: {mode: {type: string, default: fast}}}
                parts: {type: array, items: {type: object, properties: {weight: {type: number, default: 0}}}}
                values: {type: object, x-kubernetes-preserve-unknown-fields: true}
