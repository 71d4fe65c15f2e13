# BEGIN generated from _shared/pod.hcl
variable "image" {
  description = "The main container's image."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^\\S+$", var.image))
    error_message = "Name an image, with no spaces, such as \"web:1.4\"."
  }
}

variable "image_pull_policy" {
  description = "`Always`, `IfNotPresent` or `Never`. Left out, Kubernetes decides by the tag."
  type        = string
  default     = null
}

variable "command" {
  description = "Replaces the image's entry point."
  type        = list(string)
  default     = null
}

variable "args" {
  description = "Replaces the image's arguments."
  type        = list(string)
  default     = null
}

variable "working_dir" {
  description = "Replaces the image's working directory."
  type        = string
  default     = null
}

variable "port" {
  description = "The TCP port that the main container listens on. It is named `main`, and probes, hooks and the Service use it."
  type        = number
  default     = null

  validation {
    condition     = var.port == null ? true : var.port >= 1 && var.port <= 65535 && floor(var.port) == var.port
    error_message = "Set port to a whole number from 1 to 65535."
  }
}

variable "ports" {
  description = "Further ports, by name. The Service, if there is one, exposes these too."
  type = map(object({
    port      = number
    protocol  = optional(string, "TCP")
    host_port = optional(number)
  }))
  default  = {}
  nullable = false

  validation {
    condition     = var.port == null || !contains(keys(var.ports), "main")
    error_message = "The name \"main\" belongs to the input port. Give this one another name."
  }
}

variable "env" {
  description = "Environment variables with plain values. These may refer to those of `env_refs` as `$(NAME)`."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "env_refs" {
  description = "Environment variables that Kubernetes looks up: each from one of a `config_map` or `secret` (under `key`, by default the variable's name), a pod's `field`, or the container's `resource`."
  type = map(object({
    config_map = optional(string)
    secret     = optional(string)
    key        = optional(string)
    optional   = optional(bool, false)
    field      = optional(string)
    resource   = optional(string)
  }))
  default  = {}
  nullable = false
}

variable "env_from" {
  description = "ConfigMaps and Secrets, by name, whose every key becomes an environment variable."
  type = list(object({
    config_map = optional(string)
    secret     = optional(string)
    prefix     = optional(string)
    optional   = optional(bool, false)
  }))
  default  = []
  nullable = false
}

variable "probes" {
  description = "Probes under the keys `readiness`, `liveness` and `startup`. Each gets a `path`, runs a `command`, asks by `grpc`, or else opens a TCP connection. Left out, `port` gets a TCP readiness probe; `{}` means none."
  type = map(object({
    path                  = optional(string)
    command               = optional(list(string))
    grpc                  = optional(bool, false)
    port                  = optional(number)
    scheme                = optional(string, "HTTP")
    headers               = optional(map(string), {})
    initial_delay_seconds = optional(number)
    period_seconds        = optional(number)
    timeout_seconds       = optional(number)
    success_threshold     = optional(number)
    failure_threshold     = optional(number)
  }))
  default = null
}

variable "hooks" {
  description = "Hooks under the keys `post_start` and `pre_stop`. Each gets a `path` or runs a `command`."
  type = map(object({
    path    = optional(string)
    command = optional(list(string))
    port    = optional(number)
  }))
  default  = {}
  nullable = false
}

variable "resources" {
  description = "Requests and limits. With neither for `cpu`, 100m is requested; with neither for `memory`, 128Mi. A request of `null` asks for none."
  type = object({
    requests = optional(map(string), {})
    limits   = optional(map(string), {})
  })
  default  = {}
  nullable = false

  validation {
    condition = alltrue([
      for amount in concat(values(var.resources.requests), values(var.resources.limits)) :
      amount == null || can(regex("^[+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$", amount))
    ])
    error_message = "Write each amount as a quantity, such as \"500m\", \"1G\" or \"1Gi\", with no B. The input has ${jsonencode(var.resources)}."
  }
}

variable "mounts" {
  description = "The volumes that the main container mounts, by path."
  type = map(object({
    volume      = string
    sub_path    = optional(string)
    read_only   = optional(bool, false)
    propagation = optional(string)
  }))
  default  = {}
  nullable = false
}

variable "containers" {
  description = "Containers beside the main one. Each takes a `name` and the main container's inputs, from `image` to `mounts`, and has no probe unless given one. Its `security` overrides the pod's, setting by setting."
  type = list(object({
    name              = string
    image             = string
    image_pull_policy = optional(string)
    command           = optional(list(string))
    args              = optional(list(string))
    working_dir       = optional(string)
    port              = optional(number)
    env               = optional(map(string), {})
    env_refs = optional(map(object({
      config_map = optional(string)
      secret     = optional(string)
      key        = optional(string)
      optional   = optional(bool, false)
      field      = optional(string)
      resource   = optional(string)
    })), {})
    env_from = optional(list(object({
      config_map = optional(string)
      secret     = optional(string)
      prefix     = optional(string)
      optional   = optional(bool, false)
    })), [])
    ports = optional(map(object({
      port      = number
      protocol  = optional(string, "TCP")
      host_port = optional(number)
    })), {})
    probes = optional(map(object({
      path                  = optional(string)
      command               = optional(list(string))
      grpc                  = optional(bool, false)
      port                  = optional(number)
      scheme                = optional(string, "HTTP")
      headers               = optional(map(string), {})
      initial_delay_seconds = optional(number)
      period_seconds        = optional(number)
      timeout_seconds       = optional(number)
      success_threshold     = optional(number)
      failure_threshold     = optional(number)
    })), {})
    hooks = optional(map(object({
      path    = optional(string)
      command = optional(list(string))
      port    = optional(number)
    })), {})
    resources = optional(object({
      requests = optional(map(string), {})
      limits   = optional(map(string), {})
    }), {})
    mounts = optional(map(object({
      volume      = string
      sub_path    = optional(string)
      read_only   = optional(bool, false)
      propagation = optional(string)
    })), {})
    security = optional(object({
      non_root                   = optional(bool)
      user                       = optional(number)
      group                      = optional(number)
      read_only_root_filesystem  = optional(bool)
      allow_privilege_escalation = optional(bool)
      privileged                 = optional(bool)
      add_capabilities           = optional(list(string))
      drop_capabilities          = optional(list(string))
      seccomp_profile            = optional(string)
    }), {})
  }))
  default  = []
  nullable = false
}

variable "init_containers" {
  description = "Containers that run first, in order, written like `containers`. One with `sidecar = true` keeps running, and only such a one may have probes and hooks."
  type = list(object({
    sidecar           = optional(bool, false)
    name              = string
    image             = string
    image_pull_policy = optional(string)
    command           = optional(list(string))
    args              = optional(list(string))
    working_dir       = optional(string)
    port              = optional(number)
    env               = optional(map(string), {})
    env_refs = optional(map(object({
      config_map = optional(string)
      secret     = optional(string)
      key        = optional(string)
      optional   = optional(bool, false)
      field      = optional(string)
      resource   = optional(string)
    })), {})
    env_from = optional(list(object({
      config_map = optional(string)
      secret     = optional(string)
      prefix     = optional(string)
      optional   = optional(bool, false)
    })), [])
    ports = optional(map(object({
      port      = number
      protocol  = optional(string, "TCP")
      host_port = optional(number)
    })), {})
    probes = optional(map(object({
      path                  = optional(string)
      command               = optional(list(string))
      grpc                  = optional(bool, false)
      port                  = optional(number)
      scheme                = optional(string, "HTTP")
      headers               = optional(map(string), {})
      initial_delay_seconds = optional(number)
      period_seconds        = optional(number)
      timeout_seconds       = optional(number)
      success_threshold     = optional(number)
      failure_threshold     = optional(number)
    })), {})
    hooks = optional(map(object({
      path    = optional(string)
      command = optional(list(string))
      port    = optional(number)
    })), {})
    resources = optional(object({
      requests = optional(map(string), {})
      limits   = optional(map(string), {})
    }), {})
    mounts = optional(map(object({
      volume      = string
      sub_path    = optional(string)
      read_only   = optional(bool, false)
      propagation = optional(string)
    })), {})
    security = optional(object({
      non_root                   = optional(bool)
      user                       = optional(number)
      group                      = optional(number)
      read_only_root_filesystem  = optional(bool)
      allow_privilege_escalation = optional(bool)
      privileged                 = optional(bool)
      add_capabilities           = optional(list(string))
      drop_capabilities          = optional(list(string))
      seccomp_profile            = optional(string)
    }), {})
  }))
  default  = []
  nullable = false

  validation {
    condition     = alltrue([for c in var.init_containers : c.sidecar || length(c.probes) + length(c.hooks) == 0])
    error_message = "An init container that runs to its end can have no probes or hooks. Remove them, or set sidecar = true."
  }
}

variable "security" {
  description = "Security settings for the pod and all its containers. The defaults meet the `restricted` Pod Security level. Set `user` if the image names no numeric user. `allow_privilege_escalation` is false unless `privileged` is true. `seccomp_profile` is `RuntimeDefault`, `Unconfined` or `Localhost/PATH`."
  type = object({
    non_root                   = optional(bool, true)
    user                       = optional(number)
    group                      = optional(number)
    read_only_root_filesystem  = optional(bool, true)
    allow_privilege_escalation = optional(bool)
    privileged                 = optional(bool, false)
    add_capabilities           = optional(list(string), [])
    drop_capabilities          = optional(list(string), ["ALL"])
    seccomp_profile            = optional(string, "RuntimeDefault")
    fs_group                   = optional(number)
    sysctls                    = optional(map(string), {})
  })
  default  = {}
  nullable = false
}

variable "volumes" {
  description = "Volumes by name, each with one source. `config_map`, `secret` and `claim` are names. For the first two, `items` maps keys to file names, and `mode` is octal."
  type = map(object({
    config_map = optional(string)
    secret     = optional(string)
    items      = optional(map(string), {})
    mode       = optional(string, "0644")
    optional   = optional(bool, false)
    claim      = optional(string)
    empty_dir  = optional(object({ medium = optional(string), size = optional(string) }))
    host_path  = optional(object({ path = string, type = optional(string) }))
    nfs        = optional(object({ server = string, path = string }))
    csi        = optional(object({ driver = string, attributes = optional(map(string)), read_only = optional(bool, false) }))
  }))
  default  = {}
  nullable = false

  validation {
    condition = alltrue([
      for v in values(var.volumes) :
      length([for source in [v.config_map, v.secret, v.claim, v.empty_dir, v.host_path, v.nfs, v.csi] : 1 if source != null]) == 1
    ])
    error_message = "Give each volume exactly one of config_map, secret, claim, empty_dir, host_path, nfs and csi. For scratch space, write { empty_dir = {} }."
  }
  validation {
    condition     = alltrue([for name in keys(var.volumes) : can(regex("^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$", name))])
    error_message = "Name each volume with at most 63 lower-case letters, digits and hyphens."
  }
  validation {
    condition     = alltrue([for v in values(var.volumes) : can(regex("^0[0-7]{3}$", v.mode))])
    error_message = "Write a volume's mode as four octal digits in quotes, such as \"0440\"."
  }
  validation {
    condition     = alltrue([for v in values(var.volumes) : v.config_map != null || v.secret != null || (length(v.items) == 0 && v.mode == "0644" && !v.optional)])
    error_message = "Only a config_map or secret volume takes items, mode and optional. Remove them from the others."
  }
}

variable "checksums" {
  description = "Values whose change replaces the pods, such as a config-map module's `checksum`."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "service_account" {
  description = "The name of the pods' service account. Left out, they run as the namespace's default one."
  type        = string
  default     = null
}

variable "automount_token" {
  description = "Whether the service account's token is mounted. Pods that call the Kubernetes API need it."
  type        = bool
  default     = false
  nullable    = false
}

variable "image_pull_secrets" {
  description = "The names of Secrets with registry credentials."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "restart_policy" {
  description = "`Never` (the default) or `OnFailure` for a job or cron job. Kubernetes allows the other workloads only `Always`."
  type        = string
  default     = null

  validation {
    condition     = var.restart_policy == null ? true : contains(local.restart_policies, var.restart_policy)
    error_message = "Set restart_policy to ${join(" or ", local.restart_policies)}, or leave it out: Kubernetes allows a ${local.workload} no other."
  }
}

variable "grace_period_seconds" {
  description = "How long a pod has to stop before it is killed."
  type        = number
  default     = 30
  nullable    = false

  validation {
    condition     = var.grace_period_seconds == null ? true : var.grace_period_seconds >= 0 && floor(var.grace_period_seconds) == var.grace_period_seconds
    error_message = "Set grace_period_seconds to a whole number, 0 or more."
  }
}

variable "host_network" {
  description = "Whether pods use their node's network. Only the `privileged` Pod Security level admits that."
  type        = bool
  default     = false
  nullable    = false
}

variable "host_aliases" {
  description = "Entries for /etc/hosts: host names by IP address."
  type        = map(list(string))
  default     = {}
  nullable    = false

  validation {
    condition     = alltrue([for ip in keys(var.host_aliases) : can(cidrhost("${ip}/32", 0))])
    error_message = "Key host_aliases by IP address, as in { \"10.0.0.5\" = [\"db.internal\"] }."
  }
}

variable "dns" {
  description = "Name resolution, and the pod's own name. `policy` defaults to `ClusterFirst`, or to `ClusterFirstWithHostNet` on the host's network. An option with no value takes `\"\"`."
  type = object({
    policy      = optional(string)
    nameservers = optional(list(string), [])
    searches    = optional(list(string), [])
    options     = optional(map(string), {})
    hostname    = optional(string)
    subdomain   = optional(string)
  })
  default  = {}
  nullable = false

  validation {
    condition     = contains(["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"], coalesce(var.dns.policy, "ClusterFirst"))
    error_message = "Set dns.policy to ClusterFirst, ClusterFirstWithHostNet, Default or None."
  }
  validation {
    condition     = length(var.dns.nameservers) <= 3 && (var.dns.policy != "None" || length(var.dns.nameservers) > 0)
    error_message = "List at most three dns.nameservers, and at least one if dns.policy is None."
  }
}

variable "selector" {
  description = "The labels by which the pods are found, in place of the module's own. To take over a workload with no replacement, give the selector that it has."
  type        = map(string)
  default     = null

  validation {
    condition     = var.selector == null || try(length(var.selector) > 0, false)
    error_message = "Give selector at least one label, or leave it out."
  }
}

variable "pod_labels" {
  description = "Labels for the pods, beside those of the `selector` output."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = length(setintersection(keys(var.pod_labels), keys(local.selector))) == 0
    error_message = "Remove ${join(" and ", keys(local.selector))} from pod_labels: the module sets them, and finds its pods by them."
  }
}

variable "pod_annotations" {
  description = "Annotations for the pods."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "scheduling" {
  description = "Where pods run. `nodes` tests node labels. `near` and `apart` place pods by other pods' labels; with no `selector`, by this workload's own. An entry with a `weight` from 1 to 100 is a preference, and one without is required. `spread` evens pods out over a topology."
  type = object({
    node_name      = optional(string)
    node_selector  = optional(map(string))
    priority_class = optional(string)
    nodes = optional(list(object({
      key      = string
      operator = optional(string, "In")
      values   = optional(list(string), [])
      weight   = optional(number)
    })), [])
    near = optional(list(object({
      selector   = optional(map(string))
      namespaces = optional(list(string))
      topology   = optional(string, "kubernetes.io/hostname")
      weight     = optional(number)
    })), [])
    apart = optional(list(object({
      selector   = optional(map(string))
      namespaces = optional(list(string))
      topology   = optional(string, "kubernetes.io/hostname")
      weight     = optional(number)
    })), [])
    spread = optional(list(object({
      topology = optional(string, "kubernetes.io/hostname")
      max_skew = optional(number, 1)
      required = optional(bool, false)
    })), [])
    tolerations = optional(list(object({
      key     = optional(string)
      value   = optional(string)
      effect  = optional(string)
      seconds = optional(number)
    })), [])
  })
  default  = {}
  nullable = false

  validation {
    condition = alltrue([
      for n in var.scheduling.nodes :
      contains(length(n.values) == 0 ? ["Exists", "DoesNotExist"] : ["In", "NotIn", "Gt", "Lt"], n.operator)
    ])
    error_message = "In scheduling.nodes, use the operator In, NotIn, Gt or Lt with values, or Exists or DoesNotExist with none."
  }
  validation {
    condition = alltrue([
      for weight in concat(var.scheduling.nodes[*].weight, var.scheduling.near[*].weight, var.scheduling.apart[*].weight) :
      contains(range(1, 101), weight) if weight != null
    ])
    error_message = "Set a scheduling weight to a whole number from 1 to 100, or leave it out to make the rule required."
  }
  validation {
    condition = alltrue([
      for t in var.scheduling.tolerations : contains(["NoSchedule", "PreferNoSchedule", "NoExecute"], t.effect) if t.effect != null
    ])
    error_message = "Set a toleration's effect to NoSchedule, PreferNoSchedule or NoExecute, or leave it out for all three."
  }
  validation {
    condition     = alltrue([for t in var.scheduling.tolerations : t.effect == "NoExecute" if t.seconds != null])
    error_message = "Set effect = \"NoExecute\" in a toleration that has seconds."
  }
}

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
    path                  = null
    command               = null
    grpc                  = false
    port                  = null
    scheme                = "HTTP"
    headers               = {}
    initial_delay_seconds = null
    period_seconds        = null
    timeout_seconds       = null
    success_threshold     = null
    failure_threshold     = null
  }

  main_container = {
    name              = var.name
    image             = var.image
    image_pull_policy = var.image_pull_policy
    command           = var.command
    args              = var.args
    working_dir       = var.working_dir
    port              = var.port
    ports             = var.ports
    env               = var.env
    env_refs          = var.env_refs
    env_from          = var.env_from
    probes            = merge({ for kind in ["readiness"] : kind => local.tcp_probe if var.probes == null && var.port != null }, var.probes)
    hooks             = var.hooks
    resources         = var.resources
    mounts            = var.mounts
    security          = {}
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
      probes   = { for kind, probe in c.probes : kind => merge(probe, { port = probe.port == null ? c.port : probe.port }) if probe != null }
      hooks    = { for kind, hook in c.hooks : kind => merge(hook, { port = hook.port == null ? c.port : hook.port }) if hook != null }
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
  has_affinity   = length(var.scheduling.nodes) + length(var.scheduling.near) + length(var.scheduling.apart) > 0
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

output "selector" {
  description = "The labels that pick out this workload's pods, for a network policy or `scheduling`."
  value       = local.selector
}

output "subject" {
  description = "The pods' service account, for a role's `subjects`. It is null without `service_account`, since a grant to the default account would reach other pods too."
  value       = var.service_account == null ? null : { kind = "ServiceAccount", name = var.service_account, namespace = var.namespace }
}
# END generated
