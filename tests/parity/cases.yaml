# What goes through both tools. Each case is a resource body in Terraform's JSON syntax, without its metadata.
#   types        the resource types that take it
#   controllers  the provider waits on a controller to create or delete it
#   needs        makes a minimal variant too: what the schema requires, and these arguments, which the server does
#   differs      fields in which the tools differ on purpose; docs/differences.md says why
#   changes      the update: arguments by their path, with null to remove one
# An argument in brackets is in the rich variant and not in the sparse one, which thus shows its default.
deployment:
  types: [deployment, deployment_v1]
  needs: [wait_for_rollout, spec, selector, match_labels, labels, container, image]
  body:
    wait_for_rollout: false
    spec:
    - (min_ready_seconds): 1
      (paused): true
      (replicas): '0'
      (progress_deadline_seconds): 9
      (revision_history_limit): 3
      selector:
      - &selector
        match_labels: {app: a}
        match_expressions: [{key: t, operator: NotIn, values: [x, yy, zzz, w]}]
      strategy: [{(type): RollingUpdate, rolling_update: [{(max_surge): '2', (max_unavailable): 1%}]}]
      template:
      - metadata: [{labels: {app: a}, (annotations): {a: b}}]
        spec:
        - (automount_service_account_token): true
          (dns_policy): Default
          (enable_service_links): true
          (host_ipc): true
          (host_network): true
          (hostname): h
          (node_selector): {a: b}
          (priority_class_name): p
          (runtime_class_name): r
          (scheduler_name): s
          (service_account_name): s
          (share_process_namespace): true
          (subdomain): s
          (termination_grace_period_seconds): 7
          affinity:
          - node_affinity:
            - required_during_scheduling_ignored_during_execution:
              - node_selector_term:
                - &node_term
                  match_expressions: [{key: k, operator: In, values: [a, b, c, d]}]
                  match_fields: [{key: metadata.name, operator: In, values: [n]}]
              preferred_during_scheduling_ignored_during_execution:
              - weight: 2
                preference:
                - *node_term
            pod_affinity:
            - &pod_affinity
              required_during_scheduling_ignored_during_execution:
              - &pod_term
                topology_key: zone
                (namespaces): [a, b, c, d]
                label_selector:
                - *selector
                namespace_selector: [{}]
              preferred_during_scheduling_ignored_during_execution:
              - weight: 1
                pod_affinity_term:
                - *pod_term
            pod_anti_affinity:
            - *pod_affinity
          container:
          - name: a
            image: i:1
            (args): [a, '', b]
            (command): [c]
            (image_pull_policy): Never
            (stdin): true
            (stdin_once): true
            (tty): true
            (termination_message_path): /t
            (termination_message_policy): FallbackToLogsOnError
            (working_dir): /w
            env:
            - {name: A, (value): b}
            - name: B
              value_from: [{config_map_key_ref: [{name: c, key: k, (optional): true}]}]
            - {name: C, value_from: [{secret_key_ref: [{name: c, key: k, (optional): true}]}]}
            - {name: D, value_from: [{field_ref: [{field_path: metadata.name}]}]}
            - name: E
              value_from: [{resource_field_ref: [{resource: limits.cpu, (divisor): 1m, (container_name): a}]}]
            env_from:
            - {(prefix): P, config_map_ref: [{name: c, (optional): true}]}
            - {secret_ref: [{name: c, (optional): true}]}
            lifecycle:
            - post_start: [{exec: [{command: [a]}]}]
              pre_stop:
              - http_get:
                - &http_get
                  port: 80
                  path: /x
                  (scheme): HTTPS
                  (host): h
                  http_header: [{name: a, (value): b}]
            liveness_probe:
            - (failure_threshold): 2
              (initial_delay_seconds): 3
              (period_seconds): 4
              (timeout_seconds): 5
              http_get:
              - *http_get
            readiness_probe:
            - (failure_threshold): 2
              (initial_delay_seconds): 3
              (period_seconds): 4
              (timeout_seconds): 5
              (success_threshold): 2
              tcp_socket: [{port: web}]
            startup_probe:
            - (failure_threshold): 2
              (initial_delay_seconds): 3
              (period_seconds): 4
              (timeout_seconds): 5
              grpc: [{port: 1, (service): s}]
            port:
            - container_port: 80
              (name): web
              (protocol): UDP
              (host_port): 80
              (host_ip): 127.0.0.1
            resources: [{(limits): {cpu: '1.5'}, (requests): {cpu: '0.5'}}]
            security_context:
            - (allow_privilege_escalation): true
              (privileged): true
              (read_only_root_filesystem): true
              (run_as_group): '0'
              (run_as_user): '0'
              (run_as_non_root): true
              capabilities: [{(add): [NET_ADMIN], (drop): [ALL]}]
              se_linux_options: [&se_linux {(level): s0, role: r, (type): t, (user): u}]
              seccomp_profile: [{(type): Localhost, (localhost_profile): p}]
            volume_mount:
            - name: secret
              mount_path: /s
              (read_only): true
              (sub_path): a
              (mount_propagation): HostToContainer
            volume_device: [{name: persistent-volume-claim, device_path: /d}]
          init_container: [{name: i, image: i, (restart_policy): Always}]
          dns_config: [{(nameservers): [127.0.0.1], (searches): [a], option: [{name: n, (value): v}]}]
          host_aliases: [{ip: 127.0.0.1, hostnames: [a]}]
          image_pull_secrets: [{name: s}]
          readiness_gate: [{condition_type: a/b}]
          security_context:
          - fs_group: '0'
            (fs_group_change_policy): Always
            (run_as_user): '5'
            (run_as_group): '5'
            (run_as_non_root): true
            (supplemental_groups): [1, 22, 333, 4]
            se_linux_options: [*se_linux]
            seccomp_profile: [{(type): RuntimeDefault}]
            sysctl: [{name: a.b, value: '1'}]
            windows_options: [{run_as_username: u, gmsa_credential_spec_name: a, gmsa_credential_spec: s}]
          toleration: [{key: k, (operator): Exists, (effect): NoExecute, (toleration_seconds): '0'}]
          topology_spread_constraint:
          - topology_key: z
            (max_skew): 2
            (min_domains): 2
            (match_label_keys): [a, b, c, d]
            (node_affinity_policy): Honor
            (node_taints_policy): Honor
            label_selector:
            - *selector
          volume:
          - name: aws-elastic-block-store
            aws_elastic_block_store: [{volume_id: v, (fs_type): ext4, (partition): 1, (read_only): true}]
          - name: azure-disk
            azure_disk:
            - caching_mode: None
              data_disk_uri: https://127.0.0.1/a.vhd
              disk_name: d
              (fs_type): xfs
              (kind): Shared
              (read_only): true
          - name: azure-file
            azure_file: [{secret_name: s, share_name: h, (read_only): true}]
          - {name: cinder, cinder: [{volume_id: v, (fs_type): x, (read_only): true}]}
          - name: fc
            fc: [{lun: 0, target_ww_ns: [a, b, c], (fs_type): x, (read_only): true}]
          - name: flex-volume
            flex_volume:
            - driver: a/b
              (fs_type): x
              (options): {a: b}
              (read_only): true
              secret_ref: [{name: s, (namespace): n}]
          - {name: flocker, flocker: [{dataset_name: d}]}
          - name: gce-persistent-disk
            gce_persistent_disk: [{pd_name: p, (fs_type): x, (partition): 2, (read_only): true}]
          - {name: glusterfs, glusterfs: [{endpoints_name: e, path: p, (read_only): true}]}
          - {name: host-path, host_path: [{path: /a, (type): Directory}]}
          - name: iscsi
            iscsi:
            - iqn: iqn.2001-04.com.example:s
              target_portal: 127.0.0.1:1
              (lun): 1
              (fs_type): x
              (iscsi_interface): i
              (read_only): true
          - {name: nfs, nfs: [{path: /a, server: 127.0.0.1, (read_only): true}]}
          - {name: photon-persistent-disk, photon_persistent_disk: [{pd_id: a, (fs_type): x}]}
          - name: quobyte
            quobyte: [{registry: '127.0.0.1:1', volume: v, (group): g, (user): u, (read_only): true}]
          - name: rbd
            rbd:
            - ceph_monitors: ['a:1', 'b:2', 'c:3']
              rbd_image: i
              (fs_type): x
              (keyring): /k
              (rados_user): u
              (rbd_pool): p
              (read_only): true
              secret_ref: [{name: s, (namespace): n}]
          - {name: vsphere-volume, vsphere_volume: [{volume_path: p, (fs_type): x}]}
          - name: config-map
            config_map:
            - name: c
              (optional): true
              (default_mode): '0600'
              items: &items [{key: k, path: p, (mode): '0400'}]
          - name: secret
            secret:
            - secret_name: c
              (optional): true
              (default_mode): '0600'
              items: *items
          - name: csi
            csi:
            - driver: d
              (fs_type): x
              (read_only): true
              (volume_attributes): {a: b}
              node_publish_secret_ref: [{name: s}]
          - name: downward-api
            downward_api:
            - (default_mode): '0600'
              items:
              - {path: a, (mode): '0440', field_ref: [{field_path: metadata.name}]}
              - {path: b, field_ref: [{field_path: metadata.uid, (api_version): v1}]}
          - {name: empty-dir, empty_dir: [{(medium): Memory, (size_limit): 1Gi}]}
          - name: ephemeral
            ephemeral:
            - volume_claim_template:
              - metadata: [{labels: {a: b}}]
                spec:
                - access_modes: [ReadWriteOnce, ReadOnlyMany, ReadWriteMany]
                  (storage_class_name): s
                  (volume_mode): Block
                  resources: [{requests: {storage: 1Gi}, limits: {storage: 2Gi}}]
                  selector:
                  - *selector
          - {name: git-repo, git_repo: [{repository: r, (directory): d, (revision): r}]}
          - name: persistent-volume-claim
            persistent_volume_claim: [{claim_name: c, (read_only): true}]
          - name: projected
            projected:
            - (default_mode): '0600'
              sources:
              - config_map:
                - {name: c, (optional): true, items: *items}
                - {name: d}
                secret: [{name: s, (optional): true}]
                downward_api:
                - items:
                  - path: z
                    resource_field_ref: [{container_name: a, resource: limits.cpu, (divisor): 1m}]
                service_account_token: [{path: t, (audience): a, (expiration_seconds): 700}]
          - {name: none}
  changes:
    spec.0.template.0.spec.0.container.0.image: i:2
    spec.0.min_ready_seconds: null
    spec.0.template.0.spec.0.toleration: null
    spec.0.template.0.spec.0.container.0.env.0.value: c
recreated:
  types: [deployment_v1]
  body:
    wait_for_rollout: false
    spec:
    - selector:
      - *selector
      strategy: [{type: Recreate}]
      template:
      - metadata: [{labels: {app: a}, (annotations): {a: b}}]
        spec: [&small_pod {container: [{name: a, image: 'i:1'}]}]
  changes: {spec.0.strategy.0.type: RollingUpdate}
ceph:
  types: [deployment_v1]
  differs: [spec.template.spec.volumes.0.cephfs, spec.template.spec.volumes.0.emptyDir]
  body:
    wait_for_rollout: false
    spec:
    - selector:
      - *selector
      template:
      - metadata: [{labels: {app: a}, (annotations): {a: b}}]
        spec:
        - container: [{name: a, image: 'i:1'}]
          volume:
          - name: ceph-fs
            ceph_fs:
            - monitors: ['a:1', 'b:2', 'c:3']
              (path): /p
              (read_only): true
              (secret_file): /f
              (user): u
              secret_ref: [{name: s, (namespace): n}]
daemons:
  types: [daemonset, daemon_set_v1]
  needs: [wait_for_rollout, spec, selector, match_labels, labels, container, image]
  body:
    wait_for_rollout: false
    spec:
    - (min_ready_seconds): 1
      (revision_history_limit): 3
      selector:
      - *selector
      strategy: [{rolling_update: [{(max_unavailable): '2'}]}]
      template:
      - metadata: [{labels: {app: a}, (annotations): {a: b}}]
        spec: [*small_pod]
  changes: {spec.0.template.0.spec.0.container.0.image: 'i:2'}
daemons-on-delete:
  types: [daemon_set_v1]
  body:
    wait_for_rollout: false
    spec:
    - selector:
      - *selector
      strategy: [{type: OnDelete, rolling_update: [{(max_unavailable): '2'}]}]
      template:
      - metadata: [{labels: {app: a}, (annotations): {a: b}}]
        spec: [*small_pod]
stateful:
  types: [stateful_set, stateful_set_v1]
  needs: [wait_for_rollout, spec, selector, match_labels, labels, container, image]
  body:
    wait_for_rollout: false
    spec:
    - service_name: s
      (replicas): '2'
      (min_ready_seconds): 2
      (pod_management_policy): Parallel
      selector:
      - *selector
      template:
      - metadata: [{labels: {app: a}, (annotations): {a: b}}]
        spec: [*small_pod]
      update_strategy: [{rolling_update: [{(partition): 1}]}]
      persistent_volume_claim_retention_policy: [{(when_deleted): Delete}]
      volume_claim_template:
      - metadata: [{name: v}]
        spec:
        - access_modes: [ReadWriteOnce, ReadOnlyMany, ReadWriteMany]
          (storage_class_name): s
          (volume_mode): Block
          (volume_name): v
          resources: [{requests: {storage: 1Gi}, limits: {storage: 2Gi}}]
          selector:
          - *selector
  changes: {spec.0.template.0.spec.0.container.0.image: 'i:2', spec.0.replicas: '3'}
stateful-on-delete:
  types: [stateful_set_v1]
  body:
    wait_for_rollout: false
    spec:
    - service_name: s
      selector:
      - *selector
      template:
      - metadata: [{labels: {app: a}, (annotations): {a: b}}]
        spec: [*small_pod]
      update_strategy: [{type: OnDelete}]
job:
  types: [job, job_v1]
  controllers: true
  needs: [wait_for_completion, spec, container, image]
  body:
    wait_for_completion: false
    spec:
    - &job
      (active_deadline_seconds): 3600
      (backoff_limit): 2
      (completions): 3
      (parallelism): 2
      (ttl_seconds_after_finished): '3600'
      template:
      - metadata: [{labels: {app: a}, (annotations): {a: b}}]
        spec: [*small_pod]
      pod_failure_policy:
      - rule:
        - action: Ignore
          on_exit_codes: [{operator: In, values: [1, 2], container_name: a}]
        - {action: Ignore, on_pod_condition: [{type: X, (status): 'False'}]}
  changes: {spec.0.active_deadline_seconds: 9000}
indexed-job:
  types: [job_v1]
  controllers: true
  body:
    wait_for_completion: false
    spec:
    - completion_mode: Indexed
      (backoff_limit_per_index): 1
      (max_failed_indexes): 1
      template:
      - metadata: [{labels: {app: a}, (annotations): {a: b}}]
        spec: [*small_pod]
  changes: {spec.0.template.0.spec.0.container.0.image: 'i:2'}
zoned-cron:
  types: [cron_job_v1]
  body:
    spec:
    - timezone: Etc/UTC
      schedule: '@daily'
      job_template:
      - metadata: [{}]
        spec:
        - template:
          - metadata: [{labels: {app: a}, (annotations): {a: b}}]
            spec: [*small_pod]
cron:
  types: [cron_job, cron_job_v1]
  needs: [wait_for_completion, spec, container, image]
  body:
    spec:
    - (concurrency_policy): Forbid
      (failed_jobs_history_limit): 2
      (successful_jobs_history_limit): 2
      (starting_deadline_seconds): 5
      (suspend): true
      schedule: 1 * * * *
      job_template:
      - metadata: [{}]
        spec:
        - *job
  changes: {spec.0.schedule: 2 * * * *}
replication:
  types: [replication_controller, replication_controller_v1]
  controllers: true
  needs:
  - wait_for_rollout
  - spec
  - selector
  - match_labels
  - labels
  - container
  - image
  - replicas
  body:
    spec:
    - replicas: 0
      selector: {app: a}
      (min_ready_seconds): 1
      template:
      - metadata: [{labels: {app: a}, (annotations): {a: b}}]
        spec: [*small_pod]
  changes: {spec.0.min_ready_seconds: 2}
pod:
  types: [pod, pod_v1]
  controllers: true
  needs: [container, image, automount_service_account_token]
  body:
    spec:
    - (active_deadline_seconds): 3600
      (restart_policy): OnFailure
      (hostname): h
      (subdomain): s
      automount_service_account_token: false
      os: [{name: linux}]
      container:
      - name: a
        image: i:1
        (args): [a]
        env: [{name: A, (value): b}]
        port: [{container_port: 80}]
        resources: [{(requests): {cpu: '0.01'}}]
        volume_mount: [{name: a, mount_path: /a}]
      volume: [{name: a, empty_dir: [{}]}]
  changes: {spec.0.active_deadline_seconds: 3000}
config:
  types: [config_map, config_map_v1]
  needs: []
  body: {(data): {a: '', b: é}, (binary_data): {c: AP8=}}
  changes: {data: {b: '2', d: '4'}}
frozen-config:
  types: [config_map_v1]
  body: {(data): {a: '', b: é}, (binary_data): {c: AP8=}, (immutable): true}
  changes: {data: {b: '2'}}
secret:
  types: [secret, secret_v1]
  needs: []
  body: {(data): {a: '', b: é}, (binary_data): {c: AP8=}, (type): a/b}
  changes: {data: {b: '2', d: '4'}}
frozen-secret:
  types: [secret_v1]
  body:
    (data): {a: '', b: é}
    (binary_data): {c: AP8=}
    (immutable): true
    (type): a/b
  changes: {data: {b: '2'}}
write-only:
  types: [secret_v1]
  differs: [data.c]
  body:
    data_wo: {a: b}
    data_wo_revision: 1
    (binary_data_wo): {c: AP8=}
    (binary_data_wo_revision): 1
  changes: {data_wo: {a: c}, data_wo_revision: 2}
service:
  types: [service, service_v1]
  needs: [port]
  body:
    wait_for_load_balancer: false
    spec:
    - (type): LoadBalancer
      (allocate_load_balancer_node_ports): true
      (external_ips): [192.0.2.1, 192.0.2.2, 192.0.2.3]
      (external_traffic_policy): Cluster
      (internal_traffic_policy): Local
      (load_balancer_class): a/b
      (load_balancer_ip): 192.0.2.1
      (load_balancer_source_ranges): [10.0.0.0/8, 11.0.0.0/8, 12.0.0.0/8]
      (publish_not_ready_addresses): true
      (selector): {a: b}
      (ip_families): [IPv4]
      (ip_family_policy): SingleStack
      port: [{port: 80, (name): a, (app_protocol): h, (protocol): UDP, (target_port): web}]
  changes: {spec.0.selector: {a: c}, spec.0.port.0.target_port: '8080'}
sticky:
  types: [service_v1]
  body:
    spec:
    - session_affinity: ClientIP
      (cluster_ip): None
      (allocate_load_balancer_node_ports): true
      session_affinity_config: [{client_ip: [{timeout_seconds: 5}]}]
      port: [{port: 80}]
external:
  types: [service_v1]
  body: {spec: [{type: ExternalName, external_name: localhost}]}
account:
  types: [service_account, service_account_v1]
  needs: []
  body:
    (automount_service_account_token): true
    image_pull_secret: [{name: a}, {name: b}, {name: c}, {name: d}]
    secret: [{name: a}, {name: b}, {name: c}, {name: d}]
  changes: {automount_service_account_token: false}
endpoints:
  types: [endpoints, endpoints_v1]
  needs: []
  body:
    subset:
    - address:
      - {ip: 192.0.2.1, (hostname): h0}
      - {ip: 192.0.2.2, (hostname): h1}
      - {ip: 192.0.2.3, (hostname): h2}
      not_ready_address:
      - {ip: 192.0.2.5, (hostname): h0}
      - {ip: 192.0.2.6, (hostname): h1}
      - {ip: 192.0.2.7, (hostname): h2}
      port:
      - {port: 1, name: p0, (protocol): UDP}
      - {port: 2, name: p1, (protocol): UDP}
      - {port: 3, name: p2, (protocol): UDP}
    - address:
      - {ip: 192.0.2.11, (hostname): h0}
      - {ip: 192.0.2.12, (hostname): h1}
      - {ip: 192.0.2.13, (hostname): h2}
      not_ready_address:
      - {ip: 192.0.2.15, (hostname): h0}
      - {ip: 192.0.2.16, (hostname): h1}
      - {ip: 192.0.2.17, (hostname): h2}
      port:
      - {port: 11, name: p0, (protocol): UDP}
      - {port: 12, name: p1, (protocol): UDP}
      - {port: 13, name: p2, (protocol): UDP}
    - address:
      - {ip: 192.0.2.21, (hostname): h0}
      - {ip: 192.0.2.22, (hostname): h1}
      - {ip: 192.0.2.23, (hostname): h2}
      not_ready_address:
      - {ip: 192.0.2.25, (hostname): h0}
      - {ip: 192.0.2.26, (hostname): h1}
      - {ip: 192.0.2.27, (hostname): h2}
      port:
      - {port: 21, name: p0, (protocol): UDP}
      - {port: 22, name: p1, (protocol): UDP}
      - {port: 23, name: p2, (protocol): UDP}
  changes: {subset.0.port.0.port: 99}
slice:
  types: [endpoint_slice_v1]
  needs: []
  body:
    address_type: IPv4
    endpoint:
    - addresses: [192.0.2.1]
      (hostname): h
      (node_name): n
      (zone): z
      condition: [{(ready): true, (serving): true}]
      target_ref: [{name: p, (uid): u}]
    port: [{port: '80', app_protocol: h, (name): n}]
  changes: {port.0.port: '81'}
udp-slice:
  types: [endpoint_slice_v1]
  differs: [ports.0.protocol]
  body:
    address_type: IPv4
    endpoint: [{addresses: [192.0.2.1]}]
    port: [{port: '53', app_protocol: dns, protocol: UDP}]
limits:
  types: [limit_range, limit_range_v1]
  needs: []
  body:
    spec:
    - limit: [{type: PersistentVolumeClaim, min: {storage: '1'}, (max): {storage: 9Ti}}]
  changes: {spec.0.limit.0.min: {storage: '2'}}
claim:
  types: [persistent_volume_claim, persistent_volume_claim_v1]
  controllers: true
  needs: [wait_until_bound, requests, storage_class_name]
  body:
    wait_until_bound: false
    spec:
    - access_modes: [ReadWriteOnce, ReadOnlyMany, ReadWriteMany]
      storage_class_name: NAME
      (volume_mode): Block
      (volume_name): v
      resources: [{requests: {storage: 1Gi}, limits: {storage: 2Gi}}]
      selector:
      - *selector
autoscaler:
  types: [horizontal_pod_autoscaler, horizontal_pod_autoscaler_v1]
  needs: [api_version]
  body:
    spec:
    - max_replicas: 5
      (min_replicas): 2
      (target_cpu_utilization_percentage): 50
      scale_target_ref: &reference [{kind: Deployment, name: d, api_version: apps/v1}]
  changes: {spec.0.max_replicas: 6}
metrics:
  types: [horizontal_pod_autoscaler_v2, horizontal_pod_autoscaler_v2beta2]
  needs: [api_version]
  body:
    spec:
    - max_replicas: 5
      scale_target_ref: *reference
      behavior:
      - scale_down:
        - select_policy: Min
          (stabilization_window_seconds): 5
          policy: [{type: Pods, value: 1, period_seconds: 5}]
        scale_up: [{select_policy: Max, policy: [{type: Pods, value: 1, period_seconds: 5}]}]
      metric:
      - type: Resource
        resource:
        - name: cpu
          target: [{type: Utilization, average_utilization: 50, (average_value): 1}]
      - type: Pods
        pods:
        - metric: &metric
          - name: m
            selector:
            - *selector
          target: &target [{type: AverageValue, average_value: 500m}]
      - type: External
        external:
        - metric: *metric
          target: [{type: Value, value: 1k}]
      - type: Object
        object:
        - metric: *metric
          target: *target
          described_object: *reference
      - type: ContainerResource
        container_resource: [{name: cpu, container: a, target: *target}]
  changes: {spec.0.max_replicas: 6}
cpu-target:
  types: [horizontal_pod_autoscaler_v2]
  differs: [spec.metrics.0.resource.target.averageUtilization]
  body:
    spec:
    - max_replicas: 5
      target_cpu_utilization_percentage: 50
      scale_target_ref: *reference
slow-stateful:
  types: [stateful_set_v1]
  differs: [spec.minReadySeconds]
  body:
    wait_for_rollout: false
    spec:
    - service_name: s
      min_ready_seconds: 3
      selector:
      - *selector
      template:
      - metadata: [{labels: {app: a}, (annotations): {a: b}}]
        spec: [*small_pod]
classless-claim:
  types: [persistent_volume_claim_v1]
  controllers: true
  differs: [spec.storageClassName]
  body:
    wait_until_bound: false
    spec:
    - access_modes: [ReadWriteOnce]
      storage_class_name: ''
      volume_name: absent
      resources: [{requests: {storage: 1Gi}}]
first-revision: {types: [secret_v1], differs: [data], body: {data_wo: {a: b}}}
policy-reason:
  types: [validating_admission_policy_v1]
  differs: [spec.validations.0.reason]
  body:
    spec:
      failure_policy: Ignore
      audit_annotations: [{key: k, value_expression: '''a'''}]
      validations: [{message: m, expression: 'true', reason: Forbidden}]
      match_constraints:
        resource_rules:
        - api_groups: [never.example]
          api_versions: [v1]
          operations: [CREATE]
          resources: [x]
          (scope): Cluster
role:
  types: [role, role_v1]
  needs: []
  body:
    rule:
    - api_groups: ['', a, b]
      resources: [a, b, c]
      verbs: [get, list, watch]
      (resource_names): [a, b, c]
  changes: {rule.0.verbs: [get, patch]}
binding:
  types: [role_binding, role_binding_v1, cluster_role_binding, cluster_role_binding_v1]
  needs: []
  body:
    role_ref: [{api_group: rbac.authorization.k8s.io, kind: ClusterRole, name: none}]
    subject:
    - {kind: User, name: u, (api_group): rbac.authorization.k8s.io}
    - {kind: ServiceAccount, name: s, (namespace): n}
  changes: {subject.0.name: v}
cluster-role:
  types: [cluster_role, cluster_role_v1]
  needs: []
  body:
    rule:
    - {api_groups: [''], resources: [b, a], verbs: [list, get], (resource_names): [a]}
    - {non_resource_urls: [/a], verbs: [get]}
  changes: {rule.0.verbs: [patch]}
aggregated:
  types: [cluster_role_v1]
  body:
    aggregation_rule:
    - cluster_role_selectors:
      - *selector
ingress:
  types: [ingress_v1]
  needs: [default_backend, resource]
  body:
    spec:
    - (ingress_class_name): c
      default_backend: [{resource: [{api_group: a, kind: K, name: n}]}]
      tls: [{(hosts): [a.example], (secret_name): s}]
      rule:
      - (host): a.example
        http:
        - path:
          - (path): /
            (path_type): Prefix
            backend: [{service: [{name: s, port: [{number: 80}]}]}]
  changes: {spec.0.rule.0.host: b.example}
beta-ingress:
  types: [ingress]
  needs: [rule, http, backend, service_name, service_port, service, port, name]
  body:
    spec:
    - (ingress_class_name): c
      tls: [{(hosts): [a.example], (secret_name): s}]
      rule:
      - (host): a.example
        http: [{path: [{(path): /, backend: [{service_name: s, service_port: web}]}]}]
  successor_body:
    spec:
    - (ingress_class_name): c
      tls: [{(hosts): [a.example], (secret_name): s}]
      rule:
      - (host): a.example
        http: [{path: [{(path): /, backend: [{service: [{name: s, port: [{name: web}]}]}]}]}]
  changes: {spec.0.rule.0.host: b.example}
class:
  types: [ingress_class, ingress_class_v1]
  needs: [controller]
  body:
    spec:
    - controller: a.example/b
      parameters: [{kind: K, name: n, (api_group): a, (scope): Namespace, (namespace): n}]
  changes: {spec.0.parameters.0.name: m}
network:
  types: [network_policy, network_policy_v1]
  needs: []
  body:
    spec:
    - policy_types: [Ingress, Egress]
      pod_selector: [{}]
      ingress:
      - from:
        - {ip_block: [{cidr: 10.0.0.0/8, (except): [10.1.0.0/16]}]}
        - namespace_selector: [{}]
          pod_selector:
          - *selector
        ports: [{(port): '80', (end_port): 90, (protocol): UDP}]
      egress: [{}]
  changes: {spec.0.ingress.0.ports: null}
budget:
  types: [pod_disruption_budget, pod_disruption_budget_v1]
  needs: [match_labels]
  body:
    spec:
    - (min_available): '0'
      selector:
      - *selector
  changes: {spec.0.min_available: 50%}
priority:
  types: [priority_class, priority_class_v1]
  needs: []
  body: {value: 0, (description): d, (preemption_policy): Never}
  changes: {description: e}
runtime: {types: [runtime_class_v1], needs: [], body: {handler: h}, changes: {handler: g}}
storage:
  types: [storage_class, storage_class_v1]
  needs: []
  body:
    storage_provisioner: a/b
    (allow_volume_expansion): true
    (mount_options): [a, b, c]
    (parameters): {a: b}
    (reclaim_policy): Retain
    (volume_binding_mode): WaitForFirstConsumer
    allowed_topologies: [{match_label_expressions: [{key: k, values: [a, b, c, d]}]}]
  changes: {allow_volume_expansion: false}
driver:
  types: [csi_driver, csi_driver_v1]
  needs: []
  body:
    spec:
    - {attach_required: false, (pod_info_on_mount): true, (volume_lifecycle_modes): [Ephemeral]}
  changes: {spec.0.pod_info_on_mount: false}
mutating:
  types: [mutating_webhook_configuration, mutating_webhook_configuration_v1]
  needs: [admission_review_versions, side_effects, url, rule]
  body:
    webhook:
    - name: a.b.example
      admission_review_versions: [v1]
      side_effects: None
      (failure_policy): Ignore
      (match_policy): Exact
      (timeout_seconds): 3
      client_config: [{url: 'https://127.0.0.1:1/', (ca_bundle): abc}]
      namespace_selector: [{match_labels: {never: typed}}]
      object_selector:
      - *selector
      rule:
      - api_groups: [never.example]
        api_versions: [v1]
        operations: [CREATE]
        resources: [x]
        (scope): Cluster
      (reinvocation_policy): IfNeeded
  changes: {webhook.0.timeout_seconds: 4}
validating:
  types: [validating_webhook_configuration, validating_webhook_configuration_v1]
  needs: [admission_review_versions, side_effects, url, rule]
  body:
    webhook:
    - name: a.b.example
      admission_review_versions: [v1]
      side_effects: None
      (failure_policy): Ignore
      (match_policy): Exact
      (timeout_seconds): 3
      client_config: [{url: 'https://127.0.0.1:1/', (ca_bundle): abc}]
      namespace_selector: [{match_labels: {never: typed}}]
      object_selector:
      - *selector
      rule:
      - api_groups: [never.example]
        api_versions: [v1]
        operations: [CREATE]
        resources: [x]
        (scope): Cluster
  changes: {webhook.0.timeout_seconds: 4}
namespace:
  types: [namespace, namespace_v1]
  controllers: true
  needs: []
  body: {(wait_for_default_service_account): true}
quota:
  types: [resource_quota, resource_quota_v1]
  controllers: true
  needs: []
  body:
    spec:
    - (hard): {pods: '100'}
      (scopes): [NotBestEffort, Terminating]
      scope_selector:
      - match_expression: [{scope_name: PriorityClass, operator: In, values: [a, b, c, d]}]
  changes: {spec.0.hard: {pods: '200'}}
policy:
  types: [validating_admission_policy_v1]
  needs: [validations, resource_rules]
  body:
    spec:
      failure_policy: Ignore
      audit_annotations: [{key: k, value_expression: '''a'''}]
      validations: [{message: m, expression: 'true'}]
      match_constraints:
        (match_policy): Exact
        namespace_selector: {match_labels: {a: b}}
        object_selector:
          label_selector: *selector
        resource_rules:
        - api_groups: [never.example]
          api_versions: [v1]
          operations: [CREATE]
          resources: [x]
          (scope): Cluster
  changes: {spec.failure_policy: Fail}
api:
  types: [api_service, api_service_v1]
  name_pattern: v1.NAME.example.test
  needs: []
  body:
    spec:
    - group: NAME.example.test
      version: v1
      group_priority_minimum: 100
      version_priority: 10
      (insecure_skip_tls_verify): true
      service: [{name: absent, namespace: default, (port): 8443}]
  changes: {spec.0.version_priority: 11}
aws-elastic-block-store-volume:
  types: [persistent_volume_v1]
  controllers: true
  body:
    spec:
    - access_modes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      persistent_volume_source:
      - aws_elastic_block_store: [{volume_id: v, (fs_type): ext4, (partition): 1, (read_only): true}]
      storage_class_name: NAME
azure-disk-volume:
  types: [persistent_volume_v1]
  controllers: true
  body:
    spec:
    - access_modes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      persistent_volume_source:
      - azure_disk:
        - caching_mode: None
          data_disk_uri: https://127.0.0.1/a.vhd
          disk_name: d
          (fs_type): xfs
          (kind): Shared
          (read_only): true
      storage_class_name: NAME
azure-file-volume:
  types: [persistent_volume_v1]
  controllers: true
  body:
    spec:
    - access_modes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      persistent_volume_source:
      - azure_file: [{secret_name: s, share_name: h, (read_only): true, (secret_namespace): n}]
      storage_class_name: NAME
ceph-fs-volume:
  types: [persistent_volume_v1]
  controllers: true
  body:
    spec:
    - access_modes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      persistent_volume_source:
      - ceph_fs:
        - monitors: ['a:1', 'b:2', 'c:3']
          (path): /p
          (read_only): true
          (secret_file): /f
          (user): u
          secret_ref: [{name: s, (namespace): n}]
      storage_class_name: NAME
cinder-volume:
  types: [persistent_volume_v1]
  controllers: true
  body:
    spec:
    - access_modes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      persistent_volume_source: [{cinder: [{volume_id: v, (fs_type): x, (read_only): true}]}]
      storage_class_name: NAME
fc-volume:
  types: [persistent_volume_v1]
  controllers: true
  body:
    spec:
    - access_modes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      persistent_volume_source: [{fc: [{lun: 0, target_ww_ns: [a, b, c], (fs_type): x, (read_only): true}]}]
      storage_class_name: NAME
flex-volume-volume:
  types: [persistent_volume_v1]
  controllers: true
  body:
    spec:
    - access_modes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      persistent_volume_source:
      - flex_volume:
        - driver: a/b
          (fs_type): x
          (options): {a: b}
          (read_only): true
          secret_ref: [{name: s, (namespace): n}]
      storage_class_name: NAME
flocker-volume:
  types: [persistent_volume_v1]
  controllers: true
  body:
    spec:
    - access_modes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      persistent_volume_source: [{flocker: [{dataset_name: d}]}]
      storage_class_name: NAME
gce-persistent-disk-volume:
  types: [persistent_volume_v1]
  controllers: true
  body:
    spec:
    - access_modes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      persistent_volume_source:
      - gce_persistent_disk: [{pd_name: p, (fs_type): x, (partition): 2, (read_only): true}]
      storage_class_name: NAME
glusterfs-volume:
  types: [persistent_volume_v1]
  controllers: true
  body:
    spec:
    - access_modes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      persistent_volume_source: [{glusterfs: [{endpoints_name: e, path: p, (read_only): true}]}]
      storage_class_name: NAME
volume:
  types: [persistent_volume, persistent_volume_v1]
  controllers: true
  needs: [host_path, path, storage_class_name]
  body:
    spec:
    - access_modes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      (persistent_volume_reclaim_policy): Retain
      persistent_volume_source: [{host_path: [{path: /a, (type): Directory}]}]
      claim_ref: [{name: c, (namespace): n}]
      node_affinity:
      - required:
        - node_selector_term:
          - *node_term
      storage_class_name: NAME
  changes: {spec.0.capacity: {storage: 2Gi}}
iscsi-volume:
  types: [persistent_volume_v1]
  controllers: true
  body:
    spec:
    - access_modes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      persistent_volume_source:
      - iscsi:
        - iqn: iqn.2001-04.com.example:s
          target_portal: 127.0.0.1:1
          (lun): 1
          (fs_type): x
          (iscsi_interface): i
          (read_only): true
      storage_class_name: NAME
nfs-volume:
  types: [persistent_volume_v1]
  controllers: true
  body:
    spec:
    - access_modes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      persistent_volume_source: [{nfs: [{path: /a, server: 127.0.0.1, (read_only): true}]}]
      storage_class_name: NAME
photon-persistent-disk-volume:
  types: [persistent_volume_v1]
  controllers: true
  body:
    spec:
    - access_modes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      persistent_volume_source: [{photon_persistent_disk: [{pd_id: a, (fs_type): x}]}]
      storage_class_name: NAME
quobyte-volume:
  types: [persistent_volume_v1]
  controllers: true
  body:
    spec:
    - access_modes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      persistent_volume_source:
      - quobyte: [{registry: '127.0.0.1:1', volume: v, (group): g, (user): u, (read_only): true}]
      storage_class_name: NAME
rbd-volume:
  types: [persistent_volume_v1]
  controllers: true
  body:
    spec:
    - access_modes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      persistent_volume_source:
      - rbd:
        - ceph_monitors: ['a:1', 'b:2', 'c:3']
          rbd_image: i
          (fs_type): x
          (keyring): /k
          (rados_user): u
          (rbd_pool): p
          (read_only): true
          secret_ref: [{name: s, (namespace): n}]
      storage_class_name: NAME
vsphere-volume-volume:
  types: [persistent_volume_v1]
  controllers: true
  body:
    spec:
    - access_modes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      persistent_volume_source: [{vsphere_volume: [{volume_path: p, (fs_type): x}]}]
      storage_class_name: NAME
local-volume:
  types: [persistent_volume_v1]
  controllers: true
  body:
    spec:
    - access_modes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      persistent_volume_source: [{local: [{path: /a}]}]
      node_affinity:
      - required:
        - node_selector_term:
          - *node_term
      storage_class_name: NAME
csi-volume:
  types: [persistent_volume_v1]
  controllers: true
  body:
    spec:
    - access_modes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      persistent_volume_source:
      - csi:
        - driver: d
          volume_handle: h
          (fs_type): x
          (read_only): true
          node_stage_secret_ref: [{name: s, namespace: n}]
      storage_class_name: NAME
rarer-pod-fields:
  types: [deployment_v1]
  body:
    wait_for_rollout: false
    spec:
    - selector: [*selector]
      template:
      - metadata: [{labels: {app: a}}]
        spec:
        - host_pid: true
          node_name: absent
          container:
          - name: a
            image: i:1
            liveness_probe: [{success_threshold: 1, exec: [{command: [a]}]}]
            startup_probe: [{success_threshold: 1, exec: [{command: [a]}]}]
            volume_mount: [{name: a, mount_path: /a, sub_path_expr: $(A)}]
          init_container:
          - {name: i, image: i, args: [a], command: [b], image_pull_policy: Never, stdin: true, stdin_once: true, tty: true,
            termination_message_path: /t, termination_message_policy: FallbackToLogsOnError, working_dir: /w}
          security_context:
          - windows_options: [{host_process: false, run_as_username: u, gmsa_credential_spec_name: a, gmsa_credential_spec: s}]
          toleration: [{key: k, value: v}]
          topology_spread_constraint: [{topology_key: z, when_unsatisfiable: ScheduleAnyway}]
          volume: [{name: a, flocker: [{dataset_uuid: u}]}]
pinned-service:
  types: [service_v1]
  body:
    wait_for_load_balancer: false
    spec: [{type: LoadBalancer, external_traffic_policy: Local, health_check_node_port: 30002, port: [{port: 80, node_port: 30001}]}]
container-limits:
  types: [limit_range_v1]
  body:
    spec: [{limit: [{type: Container, default: {cpu: '1'}, default_request: {cpu: '0.5'}, max_limit_request_ratio: {cpu: '4'}}]}]
unavailable-budget:
  types: [pod_disruption_budget_v1]
  body:
    spec: [{max_unavailable: '1', selector: [*selector]}]
service-webhook:
  types: [validating_webhook_configuration_v1]
  body:
    webhook:
    - name: a.b.example
      admission_review_versions: [v1]
      side_effects: None
      client_config: [{service: [{name: absent, namespace: default, path: /check}]}]
      rule: [{api_groups: [never.example], api_versions: [v1], operations: [CREATE], resources: [x]}]
terminating-slice:
  types: [endpoint_slice_v1]
  body:
    address_type: IPv4
    endpoint:
    - addresses: [192.0.2.1]
      condition: [{terminating: true}]
      target_ref: [{name: p, namespace: other, field_path: spec, resource_version: '1'}]
    port: [{port: '80', app_protocol: h}]
