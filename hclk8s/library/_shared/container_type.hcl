name = string
image = string
image_pull_policy = optional(string)
command = optional(list(string))
args = optional(list(string))
working_dir = optional(string)
port = optional(number)
env = optional(map(string), {})
env_refs = optional(map(object({
  # include env_ref_type
})), {})
env_from = optional(list(object({
  # include env_from_type
})), [])
ports = optional(map(object({
  # include port_type
})), {})
probes = optional(map(object({
  # include probe_type
})), {})
hooks = optional(map(object({
  # include hook_type
})), {})
resources = optional(object({
  # include resources_type
}), {})
mounts = optional(map(object({
  # include mount_type
})), {})
security = optional(object({
  non_root = optional(bool)
  user = optional(number)
  group = optional(number)
  read_only_root_filesystem = optional(bool)
  allow_privilege_escalation = optional(bool)
  privileged = optional(bool)
  add_capabilities = optional(list(string))
  drop_capabilities = optional(list(string))
  seccomp_profile = optional(string)
}), {})
