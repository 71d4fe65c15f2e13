variable "selector" {
  description = "The labels of the pods to protect, such as a workload's `selector` output. `{}` means every pod in the namespace."
  type        = map(string)
  nullable    = false
}

# BEGIN generated from _shared/peers_variable.hcl NAME=allow_from WHO="Who may connect to the pods."
variable "allow_from" {
  description = "Who may connect to the pods. Each entry is pods by `selector`, in this namespace or in those of `namespace` or `namespace_selector`; whole namespaces; or a `cidr`. `{}` as a selector means all. `ports` are like `8080`, `\"main\"`, `\"53/UDP\"` or `\"8000-8100\"`; left out, all. An empty list allows nothing; leaving the input out limits nothing."
  type = list(object({
    selector           = optional(map(string))
    namespace          = optional(string)
    namespace_selector = optional(map(string))
    cidr               = optional(string)
    except             = optional(list(string))
    ports              = optional(list(string))
  }))
  default = null

  validation {
    condition = alltrue([
      for peer in coalesce(var.allow_from, []) :
      (peer.cidr != null) != (peer.selector != null || peer.namespace != null || peer.namespace_selector != null)
    ])
    error_message = "Give each entry of allow_from either a cidr, or some of selector, namespace and namespace_selector."
  }
  validation {
    condition = alltrue(flatten([
      for peer in coalesce(var.allow_from, []) :
      [for range in concat([peer.cidr], coalesce(peer.except, [])) : can(cidrhost(range, 0))]
      if peer.cidr != null || peer.except != null
    ]))
    error_message = "Write cidr, and each of its exceptions, as an address range such as \"10.0.0.0/8\". One address is \"10.0.0.5/32\"."
  }
  validation {
    condition = alltrue([
      for peer in coalesce(var.allow_from, []) :
      length(peer.ports) > 0 && alltrue([for port in peer.ports : can(regex(local.port_pattern, port))])
      if peer.ports != null
    ])
    error_message = "List at least one port, like 8080, \"main\", \"53/UDP\" or \"8000-8100\", or leave ports out to allow all."
  }
}
# END generated

# BEGIN generated from _shared/peers_variable.hcl NAME=allow_to WHO="What the pods may connect to."
variable "allow_to" {
  description = "What the pods may connect to. Each entry is pods by `selector`, in this namespace or in those of `namespace` or `namespace_selector`; whole namespaces; or a `cidr`. `{}` as a selector means all. `ports` are like `8080`, `\"main\"`, `\"53/UDP\"` or `\"8000-8100\"`; left out, all. An empty list allows nothing; leaving the input out limits nothing."
  type = list(object({
    selector           = optional(map(string))
    namespace          = optional(string)
    namespace_selector = optional(map(string))
    cidr               = optional(string)
    except             = optional(list(string))
    ports              = optional(list(string))
  }))
  default = null

  validation {
    condition = alltrue([
      for peer in coalesce(var.allow_to, []) :
      (peer.cidr != null) != (peer.selector != null || peer.namespace != null || peer.namespace_selector != null)
    ])
    error_message = "Give each entry of allow_to either a cidr, or some of selector, namespace and namespace_selector."
  }
  validation {
    condition = alltrue(flatten([
      for peer in coalesce(var.allow_to, []) :
      [for range in concat([peer.cidr], coalesce(peer.except, [])) : can(cidrhost(range, 0))]
      if peer.cidr != null || peer.except != null
    ]))
    error_message = "Write cidr, and each of its exceptions, as an address range such as \"10.0.0.0/8\". One address is \"10.0.0.5/32\"."
  }
  validation {
    condition = alltrue([
      for peer in coalesce(var.allow_to, []) :
      length(peer.ports) > 0 && alltrue([for port in peer.ports : can(regex(local.port_pattern, port))])
      if peer.ports != null
    ])
    error_message = "List at least one port, like 8080, \"main\", \"53/UDP\" or \"8000-8100\", or leave ports out to allow all."
  }
}
# END generated

variable "allow_dns" {
  description = "Whether `allow_to` also lets the pods reach the cluster's DNS: port 53 of the `k8s-app=kube-dns` pods in `kube-system`."
  type        = bool
  default     = true
  nullable    = false
}
