name = c.value.name
image = c.value.image
image_pull_policy = c.value.image_pull_policy
command = c.value.command
args = c.value.args
working_dir = c.value.working_dir
restart_policy = c.value.sidecar ? "Always" : null

dynamic "port" {
  for_each = c.value.ports
  content {
    name = port.value.name
    container_port = port.value.port
    protocol = port.value.protocol
    host_port = port.value.host_port
  }
}

# References come first, so that plain values can use them as $(NAME).
dynamic "env" {
  for_each = c.value.env_refs
  content {
    name = env.key
    value_from {
      dynamic "config_map_key_ref" {
        for_each = env.value.config_map[*]
        content {
          name = env.value.config_map
          key = coalesce(env.value.key, env.key)
          optional = env.value.optional
        }
      }
      dynamic "secret_key_ref" {
        for_each = env.value.secret[*]
        content {
          name = env.value.secret
          key = coalesce(env.value.key, env.key)
          optional = env.value.optional
        }
      }
      dynamic "field_ref" {
        for_each = env.value.field[*]
        content {
          field_path = env.value.field
        }
      }
      dynamic "resource_field_ref" {
        for_each = env.value.resource[*]
        content {
          resource = env.value.resource
        }
      }
    }
  }
}
dynamic "env" {
  for_each = c.value.env
  content {
    name = env.key
    value = env.value
  }
}
dynamic "env_from" {
  for_each = c.value.env_from
  content {
    prefix = env_from.value.prefix
    dynamic "config_map_ref" {
      for_each = env_from.value.config_map[*]
      content {
        name = env_from.value.config_map
        optional = env_from.value.optional
      }
    }
    dynamic "secret_ref" {
      for_each = env_from.value.secret[*]
      content {
        name = env_from.value.secret
        optional = env_from.value.optional
      }
    }
  }
}

resources {
  requests = c.value.requests
  limits = c.value.resources.limits
}

dynamic "volume_mount" {
  for_each = c.value.mounts
  content {
    mount_path = volume_mount.key
    name = volume_mount.value.volume
    sub_path = volume_mount.value.sub_path
    read_only = volume_mount.value.read_only
    mount_propagation = volume_mount.value.propagation
  }
}

security_context {
  run_as_non_root = c.value.security.non_root
  run_as_user = c.value.security.user
  run_as_group = c.value.security.group
  read_only_root_filesystem = c.value.security.read_only_root_filesystem
  privileged = c.value.security.privileged
  allow_privilege_escalation = coalesce(c.value.security.allow_privilege_escalation, c.value.security.privileged)
  dynamic "capabilities" {
    for_each = length(c.value.security.add_capabilities) + length(c.value.security.drop_capabilities) > 0 ? [1] : []
    content {
      add = c.value.security.add_capabilities
      drop = c.value.security.drop_capabilities
    }
  }
  # include seccomp PROFILE=c.value.security.seccomp_profile
}

# include probe KIND=readiness
# include probe KIND=liveness
# include probe KIND=startup

dynamic "lifecycle" {
  for_each = length(c.value.hooks) > 0 ? [1] : []
  content {
    # include hook KIND=post_start
    # include hook KIND=pre_stop
  }
}
