variable "containers" {
  description = "Containers beside the main one. Each takes a `name` and the main container's inputs, from `image` to `mounts`, and has no probe unless given one. Its `security` overrides the pod's, setting by setting."
  type = list(object({
    # include container_type
  }))
  default  = []
  nullable = false
}

variable "init_containers" {
  description = "Containers that run first, in order, written like `containers`. One with `sidecar = true` keeps running, and only such a one may have probes and hooks."
  type = list(object({
    sidecar = optional(bool, false)
    # include container_type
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
    non_root = optional(bool, true)
    user = optional(number)
    group = optional(number)
    read_only_root_filesystem = optional(bool, true)
    allow_privilege_escalation = optional(bool)
    privileged = optional(bool, false)
    add_capabilities = optional(list(string), [])
    drop_capabilities = optional(list(string), ["ALL"])
    seccomp_profile = optional(string, "RuntimeDefault")
    fs_group = optional(number)
    sysctls = optional(map(string), {})
  })
  default  = {}
  nullable = false
}

variable "volumes" {
  description = "Volumes by name, each with one source. `config_map`, `secret` and `claim` are names. For the first two, `items` maps keys to file names, and `mode` is octal."
  type = map(object({
    config_map = optional(string)
    secret = optional(string)
    items = optional(map(string), {})
    mode = optional(string, "0644")
    optional = optional(bool, false)
    claim = optional(string)
    empty_dir = optional(object({ medium = optional(string), size = optional(string) }))
    host_path = optional(object({ path = string, type = optional(string) }))
    nfs = optional(object({ server = string, path = string }))
    csi = optional(object({ driver = string, attributes = optional(map(string)), read_only = optional(bool, false) }))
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

  # include whole_number NAME=grace_period_seconds LEAST=0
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
    policy = optional(string)
    nameservers = optional(list(string), [])
    searches = optional(list(string), [])
    options = optional(map(string), {})
    hostname = optional(string)
    subdomain = optional(string)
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
    node_name = optional(string)
    node_selector = optional(map(string))
    priority_class = optional(string)
    nodes = optional(list(object({
      key = string
      operator = optional(string, "In")
      values = optional(list(string), [])
      weight = optional(number)
    })), [])
    near = optional(list(object({
      # include neighbour_type
    })), [])
    apart = optional(list(object({
      # include neighbour_type
    })), [])
    spread = optional(list(object({
      topology = optional(string, "kubernetes.io/hostname")
      max_skew = optional(number, 1)
      required = optional(bool, false)
    })), [])
    tolerations = optional(list(object({
      key = optional(string)
      value = optional(string)
      effect = optional(string)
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
