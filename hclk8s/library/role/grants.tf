# BEGIN generated from _shared/grants.hcl
variable "rules" {
  description = "What is granted: `verbs`, an `access` of `read` or `read_write`, or both, on `resources` (only the objects in `names`, if given) or, in a cluster role, on `non_resource_urls`. `api_groups` may be left out for core resources."
  type = list(object({
    access            = optional(string)
    verbs             = optional(list(string), [])
    api_groups        = optional(list(string))
    resources         = optional(list(string), [])
    names             = optional(list(string))
    non_resource_urls = optional(list(string), [])
  }))
  default  = []
  nullable = false

  validation {
    condition     = alltrue([for rule in var.rules : rule.access == null ? length(rule.verbs) > 0 : contains(["read", "read_write"], rule.access)])
    error_message = "Give each rule access = \"read\", access = \"read_write\", or a list of verbs."
  }
  validation {
    condition     = alltrue([for rule in var.rules : (length(rule.resources) > 0) != (length(rule.non_resource_urls) > 0)])
    error_message = "Give each rule either resources or non_resource_urls."
  }
  validation {
    condition     = local.kind == "ClusterRole" || length(flatten(var.rules[*].non_resource_urls)) == 0
    error_message = "Only a cluster role can grant non_resource_urls. Use the cluster-role module."
  }
  validation {
    condition     = alltrue([for rule in var.rules : length(rule.names) > 0 if rule.names != null])
    error_message = "Kubernetes reads an empty list of names as every object. List some names, drop the rule, or leave names out to mean all."
  }
  validation {
    condition = alltrue(flatten([
      for rule in var.rules : [for resource in rule.resources : contains(local.core_resources, split("/", resource)[0])]
      if rule.api_groups == null
    ]))
    error_message = "Set api_groups in a rule whose resources are not core ones, as in { api_groups = [\"apps\"], resources = [\"deployments\"] }. The core group is \"\"."
  }
}

variable "subjects" {
  description = "Who is granted it. `kind` is `User`, `Group` or `ServiceAccount`; an account's `namespace` defaults to the module's. Workloads and service accounts give theirs as `subject`. With none, no binding is made."
  type = list(object({
    kind      = string
    name      = string
    namespace = optional(string)
  }))
  default  = []
  nullable = false

  validation {
    condition     = alltrue([for subject in var.subjects : subject != null])
    error_message = "A subject is null. If it is a workload's, set that workload's service_account."
  }
  validation {
    condition     = alltrue([for subject in var.subjects : contains(["User", "Group", "ServiceAccount"], subject.kind) if subject != null])
    error_message = "Set each subject's kind to User, Group or ServiceAccount."
  }
  validation {
    condition     = var.namespace != null || alltrue([for subject in var.subjects : subject.kind != "ServiceAccount" || subject.namespace != null if subject != null])
    error_message = "Give each ServiceAccount subject its namespace."
  }
}

locals {
  core_resources = [
    "bindings", "componentstatuses", "configmaps", "endpoints", "events", "limitranges", "namespaces", "nodes",
    "persistentvolumeclaims", "persistentvolumes", "pods", "podtemplates", "replicationcontrollers",
    "resourcequotas", "secrets", "serviceaccounts", "services",
  ]

  resource_verbs = {
    read       = ["get", "list", "watch"]
    read_write = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"]
  }
  # A URL's verbs are HTTP methods.
  url_verbs = {
    read       = ["get"]
    read_write = ["get", "post", "put", "patch", "delete"]
  }

  rules = [
    for rule in var.rules : {
      verbs             = distinct(concat(rule.access == null ? [] : (length(rule.resources) > 0 ? local.resource_verbs : local.url_verbs)[rule.access], rule.verbs))
      api_groups        = length(rule.resources) > 0 ? coalesce(rule.api_groups, [""]) : null
      resources         = length(rule.resources) > 0 ? rule.resources : null
      names             = rule.names
      non_resource_urls = length(rule.resources) > 0 ? null : rule.non_resource_urls
    }
  ]
}

output "rules" {
  description = "The `rules` input, to combine with others by `concat`."
  value       = var.rules
}
# END generated
