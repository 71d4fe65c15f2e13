locals {
  # A selector cannot change once applied. The second label tells a job from a deployment of the same name.
  selector = var.selector != null ? var.selector : {
    "app.kubernetes.io/name" = var.name
    "hclk8s/workload"        = local.workload
  }

  pod_annotations = merge(
    var.pod_annotations,
    length(var.checksums) == 0 ? {} : { "hclk8s/checksum" = sha256(jsonencode(var.checksums)) },
  )

  main_ports = merge(
    { for port in [var.port] : "main" => { port = port, protocol = "TCP", host_port = null } if port != null },
    var.ports,
  )

  tcp_probe = {
    path = null
    command = null
    grpc = false
    port = null
    scheme = "HTTP"
    headers = {}
    initial_delay_seconds = null
    period_seconds = null
    timeout_seconds = null
    success_threshold = null
    failure_threshold = null
  }

  main_container = {
    name = var.name
    image = var.image
    image_pull_policy = var.image_pull_policy
    command = var.command
    args = var.args
    working_dir = var.working_dir
    port = var.port
    ports = var.ports
    env = var.env
    env_refs = var.env_refs
    env_from = var.env_from
    probes = merge({ for kind in ["readiness"] : kind => local.tcp_probe if var.probes == null && var.port != null }, var.probes)
    hooks = var.hooks
    resources = var.resources
    mounts = var.mounts
    security = {}
  }

  default_requests = { cpu = "100m", memory = "128Mi" }

  # Every container in one shape, with its defaults filled in.
  containers = [
    for c in concat(
      [merge(local.main_container, { init = false, sidecar = false, port_name = "main" })],
      [for c in var.containers : merge(c, { init = false, sidecar = false, port_name = null })],
      [for c in var.init_containers : merge(c, { init = true, port_name = null })],
    ) :
    merge(c, {
      ports = concat(
        [for port in [c.port] : { name = c.port_name, port = port, protocol = "TCP", host_port = null } if port != null],
        [for name, port in c.ports : merge(port, { name = name })],
      )
      probes = { for kind, probe in c.probes : kind => merge(probe, { port = probe.port == null ? c.port : probe.port }) if probe != null }
      hooks = { for kind, hook in c.hooks : kind => merge(hook, { port = hook.port == null ? c.port : hook.port }) if hook != null }
      security = merge(var.security, { for setting, value in c.security : setting => value if value != null })
      # Kubernetes takes a missing request from the limit, and a default could exceed that limit.
      requests = {
        for name, amount in merge(
          { for name, amount in local.default_requests : name => amount if !contains(keys(c.resources.limits), name) },
          c.resources.requests,
        ) : name => amount if amount != null
      }
    })
  ]

  required_nodes = [for rule in var.scheduling.nodes : rule if rule.weight == null]
  has_affinity = length(var.scheduling.nodes) + length(var.scheduling.near) + length(var.scheduling.apart) > 0
  has_dns_config = length(var.dns.nameservers) + length(var.dns.searches) + length(var.dns.options) > 0

  # One line for each mistake in a container, whichever input the container came from.
  container_problems = flatten([
    for c in local.containers : formatlist("Container %q: %s", c.name, compact(flatten([
      can(regex("^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$", c.name)) ? "" : "name it with at most 63 lower-case letters, digits and hyphens.",
      length([for other in local.containers : 1 if other.name == c.name]) == 1 ? "" : "another container has this name. Rename one.",
      contains(["Always", "IfNotPresent", "Never"], coalesce(c.image_pull_policy, "Always")) ? "" : "set image_pull_policy to Always, IfNotPresent or Never.",
      [for p in c.ports : [
        p.port >= 1 && p.port <= 65535 ? "" : "change port ${p.port} to a number from 1 to 65535.",
        contains(["TCP", "UDP", "SCTP"], p.protocol) ? "" : "set the protocol of port ${p.port} to TCP, UDP or SCTP.",
        can(regex("^[a-z0-9]([-a-z0-9]{0,13}[a-z0-9])?$", coalesce(p.name, "main"))) ? "" : "name port ${p.port} with at most 15 lower-case letters, digits and hyphens.",
      ]],
      [for name, ref in c.env_refs : [
        length([for source in [ref.config_map, ref.secret, ref.field, ref.resource] : 1 if source != null]) == 1 ? "" : "give env_refs.${name} exactly one of config_map, secret, field and resource.",
        contains(keys(c.env), name) ? "${name} is in both env and env_refs. Remove one." : "",
      ]],
      [for source in c.env_from : (source.config_map == null) != (source.secret == null) ? "" : "give each entry of env_from either config_map or secret."],
      [for kind, probe in c.probes : [
        contains(["readiness", "liveness", "startup"], kind) ? "" : "rename probes.${kind} to readiness, liveness or startup.",
        length([for given in [probe.path != null, probe.command != null, probe.grpc] : 1 if given]) <= 1 ? "" : "give probes.${kind} only one of path, command and grpc.",
        probe.command != null || probe.port != null ? "" : "probes.${kind} has no port to ask. Set port, on the container or on the probe.",
        contains(["HTTP", "HTTPS"], probe.scheme) ? "" : "set probes.${kind}.scheme to HTTP or HTTPS.",
      ]],
      [for kind, hook in c.hooks : [
        contains(["post_start", "pre_stop"], kind) ? "" : "rename hooks.${kind} to post_start or pre_stop.",
        (hook.path == null) != (hook.command == null) ? "" : "give hooks.${kind} either path or command.",
        hook.path == null || hook.port != null ? "" : "hooks.${kind} has no port to ask. Set port, on the container or on the hook.",
      ]],
      [for path, mount in c.mounts : [
        startswith(path, "/") ? "" : "key mounts by absolute path, as in { \"/data\" = { volume = \"${mount.volume}\" } }.",
        contains(local.volume_names, mount.volume) ? "" : "${path} mounts \"${mount.volume}\", which is not a volume of this pod. Add it to volumes.",
      ]],
      c.security.non_root && c.security.user == 0 ? "user 0 is root. Choose another user, or set security.non_root = false." : "",
      c.security.privileged && c.security.allow_privilege_escalation == false ? "a privileged container can always escalate. Remove security.allow_privilege_escalation." : "",
      can(regex("^(RuntimeDefault|Unconfined|Localhost/.+)$", c.security.seccomp_profile)) ? "" : "set security.seccomp_profile to RuntimeDefault, Unconfined or Localhost/PATH.",
    ])))
  ])
}
