variable "name" { type = string }
variable "stage" { default = null }
variable "attributes" { type = list(string) }
variable "tags" { type = map(string) }

variable "context" {
  type    = any
  default = { delimiter = null, id_length_limit = 16, tags = {}, attributes = [], label_order = [] }

  validation {
    condition     = lookup(var.context, "label_case", null) == null ? true : contains(["lower"], var.context["label_case"])
    error_message = "Allowed values: `lower`."
  }
}

locals {
  delimiter  = var.context.delimiter == null ? "-" : var.context.delimiter
  order      = coalescelist(var.context.label_order, ["stage", "name", "attributes"])
  attributes = compact(distinct(concat(coalesce(var.context.attributes, []), coalesce(var.attributes, []))))
  parts = {
    for key, value in { name = var.name, stage = var.stage } :
    key => value == null ? "" : lower(replace(value, "/[^-a-zA-Z0-9]/", ""))
  }
  context = merge(local.parts, { attributes = join(local.delimiter, local.attributes) })
  full    = join(local.delimiter, [for key in local.order : local.context[key] if length(local.context[key]) > 0])
  short   = "${trimsuffix(substr(local.full, 0, var.context.id_length_limit - 6), local.delimiter)}-${substr(md5(local.full), 0, 5)}"
}

output "id" {
  value = length(local.full) > var.context.id_length_limit ? local.short : local.full
}

output "labels" {
  value = merge({ for key in setintersection(keys(local.context), ["name", "stage"]) : title(key) => local.context[key] }, var.tags)
}
