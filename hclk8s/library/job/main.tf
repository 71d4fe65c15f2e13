# A Job: pods that run once, to completion.

locals {
  workload         = "job"
  restart_policies = ["Never", "OnFailure"]
  volume_names     = keys(var.volumes)
}

resource "kubernetes_job_v1" "this" {
  metadata {
    name      = var.name
    namespace = var.namespace
    # Kubernetes copies the pods' labels to a Job that has none, which the provider would see as a change.
    labels      = merge(var.labels, local.selector)
    annotations = var.annotations
  }
  wait_for_completion = var.wait

  spec {
    # BEGIN generated from _shared/job_spec.hcl
    active_deadline_seconds    = var.deadline_seconds
    backoff_limit              = var.backoff_limit
    ttl_seconds_after_finished = var.ttl_seconds
    completions                = var.completions
    parallelism                = var.parallelism

    template {
      metadata {
        labels      = merge(var.pod_labels, local.selector)
        annotations = local.pod_annotations
      }
      spec {
        # Named outright, since an omitted account would leave the previous one in place.
        service_account_name             = coalesce(var.service_account, "default")
        automount_service_account_token  = var.automount_token
        restart_policy                   = coalesce(var.restart_policy, local.restart_policies[0])
        termination_grace_period_seconds = var.grace_period_seconds
        host_network                     = var.host_network
        dns_policy                       = coalesce(var.dns.policy, var.host_network ? "ClusterFirstWithHostNet" : "ClusterFirst")
        hostname                         = var.dns.hostname
        subdomain                        = var.dns.subdomain
        node_name                        = var.scheduling.node_name
        node_selector                    = var.scheduling.node_selector
        priority_class_name              = var.scheduling.priority_class

        security_context {
          run_as_non_root = var.security.non_root
          run_as_user     = var.security.user
          run_as_group    = var.security.group
          fs_group        = var.security.fs_group
          seccomp_profile {
            type              = split("/", var.security.seccomp_profile)[0]
            localhost_profile = startswith(var.security.seccomp_profile, "Localhost/") ? trimprefix(var.security.seccomp_profile, "Localhost/") : null
          }
          dynamic "sysctl" {
            for_each = var.security.sysctls
            content {
              name  = sysctl.key
              value = sysctl.value
            }
          }
        }

        dynamic "container" {
          for_each = [for c in local.containers : c if !c.init]
          iterator = c
          content {
            name              = c.value.name
            image             = c.value.image
            image_pull_policy = c.value.image_pull_policy
            command           = c.value.command
            args              = c.value.args
            working_dir       = c.value.working_dir
            restart_policy    = c.value.sidecar ? "Always" : null

            dynamic "port" {
              for_each = c.value.ports
              content {
                name           = port.value.name
                container_port = port.value.port
                protocol       = port.value.protocol
                host_port      = port.value.host_port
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
                      name     = env.value.config_map
                      key      = coalesce(env.value.key, env.key)
                      optional = env.value.optional
                    }
                  }
                  dynamic "secret_key_ref" {
                    for_each = env.value.secret[*]
                    content {
                      name     = env.value.secret
                      key      = coalesce(env.value.key, env.key)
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
                name  = env.key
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
                    name     = env_from.value.config_map
                    optional = env_from.value.optional
                  }
                }
                dynamic "secret_ref" {
                  for_each = env_from.value.secret[*]
                  content {
                    name     = env_from.value.secret
                    optional = env_from.value.optional
                  }
                }
              }
            }

            resources {
              requests = c.value.requests
              limits   = c.value.resources.limits
            }

            dynamic "volume_mount" {
              for_each = c.value.mounts
              content {
                mount_path        = volume_mount.key
                name              = volume_mount.value.volume
                sub_path          = volume_mount.value.sub_path
                read_only         = volume_mount.value.read_only
                mount_propagation = volume_mount.value.propagation
              }
            }

            security_context {
              run_as_non_root            = c.value.security.non_root
              run_as_user                = c.value.security.user
              run_as_group               = c.value.security.group
              read_only_root_filesystem  = c.value.security.read_only_root_filesystem
              privileged                 = c.value.security.privileged
              allow_privilege_escalation = coalesce(c.value.security.allow_privilege_escalation, c.value.security.privileged)
              dynamic "capabilities" {
                for_each = length(c.value.security.add_capabilities) + length(c.value.security.drop_capabilities) > 0 ? [1] : []
                content {
                  add  = c.value.security.add_capabilities
                  drop = c.value.security.drop_capabilities
                }
              }
              seccomp_profile {
                type              = split("/", c.value.security.seccomp_profile)[0]
                localhost_profile = startswith(c.value.security.seccomp_profile, "Localhost/") ? trimprefix(c.value.security.seccomp_profile, "Localhost/") : null
              }
            }

            dynamic "readiness_probe" {
              for_each = [for kind, probe in c.value.probes : probe if kind == "readiness"]
              iterator = probe
              content {
                initial_delay_seconds = probe.value.initial_delay_seconds
                period_seconds        = probe.value.period_seconds
                timeout_seconds       = probe.value.timeout_seconds
                success_threshold     = probe.value.success_threshold
                failure_threshold     = probe.value.failure_threshold
                dynamic "http_get" {
                  for_each = probe.value.path[*]
                  content {
                    path   = http_get.value
                    port   = probe.value.port
                    scheme = probe.value.scheme
                    dynamic "http_header" {
                      for_each = probe.value.headers
                      content {
                        name  = http_header.key
                        value = http_header.value
                      }
                    }
                  }
                }
                dynamic "exec" {
                  for_each = probe.value.command == null ? [] : [1]
                  content {
                    command = probe.value.command
                  }
                }
                dynamic "grpc" {
                  for_each = probe.value.grpc ? [1] : []
                  content {
                    port = probe.value.port
                  }
                }
                dynamic "tcp_socket" {
                  for_each = probe.value.path == null && probe.value.command == null && !probe.value.grpc ? [1] : []
                  content {
                    port = probe.value.port
                  }
                }
              }
            }
            dynamic "liveness_probe" {
              for_each = [for kind, probe in c.value.probes : probe if kind == "liveness"]
              iterator = probe
              content {
                initial_delay_seconds = probe.value.initial_delay_seconds
                period_seconds        = probe.value.period_seconds
                timeout_seconds       = probe.value.timeout_seconds
                success_threshold     = probe.value.success_threshold
                failure_threshold     = probe.value.failure_threshold
                dynamic "http_get" {
                  for_each = probe.value.path[*]
                  content {
                    path   = http_get.value
                    port   = probe.value.port
                    scheme = probe.value.scheme
                    dynamic "http_header" {
                      for_each = probe.value.headers
                      content {
                        name  = http_header.key
                        value = http_header.value
                      }
                    }
                  }
                }
                dynamic "exec" {
                  for_each = probe.value.command == null ? [] : [1]
                  content {
                    command = probe.value.command
                  }
                }
                dynamic "grpc" {
                  for_each = probe.value.grpc ? [1] : []
                  content {
                    port = probe.value.port
                  }
                }
                dynamic "tcp_socket" {
                  for_each = probe.value.path == null && probe.value.command == null && !probe.value.grpc ? [1] : []
                  content {
                    port = probe.value.port
                  }
                }
              }
            }
            dynamic "startup_probe" {
              for_each = [for kind, probe in c.value.probes : probe if kind == "startup"]
              iterator = probe
              content {
                initial_delay_seconds = probe.value.initial_delay_seconds
                period_seconds        = probe.value.period_seconds
                timeout_seconds       = probe.value.timeout_seconds
                success_threshold     = probe.value.success_threshold
                failure_threshold     = probe.value.failure_threshold
                dynamic "http_get" {
                  for_each = probe.value.path[*]
                  content {
                    path   = http_get.value
                    port   = probe.value.port
                    scheme = probe.value.scheme
                    dynamic "http_header" {
                      for_each = probe.value.headers
                      content {
                        name  = http_header.key
                        value = http_header.value
                      }
                    }
                  }
                }
                dynamic "exec" {
                  for_each = probe.value.command == null ? [] : [1]
                  content {
                    command = probe.value.command
                  }
                }
                dynamic "grpc" {
                  for_each = probe.value.grpc ? [1] : []
                  content {
                    port = probe.value.port
                  }
                }
                dynamic "tcp_socket" {
                  for_each = probe.value.path == null && probe.value.command == null && !probe.value.grpc ? [1] : []
                  content {
                    port = probe.value.port
                  }
                }
              }
            }

            dynamic "lifecycle" {
              for_each = length(c.value.hooks) > 0 ? [1] : []
              content {
                dynamic "post_start" {
                  for_each = [for kind, hook in c.value.hooks : hook if kind == "post_start"]
                  iterator = hook
                  content {
                    dynamic "http_get" {
                      for_each = hook.value.path[*]
                      content {
                        path = http_get.value
                        port = hook.value.port
                      }
                    }
                    dynamic "exec" {
                      for_each = hook.value.command == null ? [] : [1]
                      content {
                        command = hook.value.command
                      }
                    }
                  }
                }
                dynamic "pre_stop" {
                  for_each = [for kind, hook in c.value.hooks : hook if kind == "pre_stop"]
                  iterator = hook
                  content {
                    dynamic "http_get" {
                      for_each = hook.value.path[*]
                      content {
                        path = http_get.value
                        port = hook.value.port
                      }
                    }
                    dynamic "exec" {
                      for_each = hook.value.command == null ? [] : [1]
                      content {
                        command = hook.value.command
                      }
                    }
                  }
                }
              }
            }
          }
        }

        dynamic "init_container" {
          for_each = [for c in local.containers : c if c.init]
          iterator = c
          content {
            name              = c.value.name
            image             = c.value.image
            image_pull_policy = c.value.image_pull_policy
            command           = c.value.command
            args              = c.value.args
            working_dir       = c.value.working_dir
            restart_policy    = c.value.sidecar ? "Always" : null

            dynamic "port" {
              for_each = c.value.ports
              content {
                name           = port.value.name
                container_port = port.value.port
                protocol       = port.value.protocol
                host_port      = port.value.host_port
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
                      name     = env.value.config_map
                      key      = coalesce(env.value.key, env.key)
                      optional = env.value.optional
                    }
                  }
                  dynamic "secret_key_ref" {
                    for_each = env.value.secret[*]
                    content {
                      name     = env.value.secret
                      key      = coalesce(env.value.key, env.key)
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
                name  = env.key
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
                    name     = env_from.value.config_map
                    optional = env_from.value.optional
                  }
                }
                dynamic "secret_ref" {
                  for_each = env_from.value.secret[*]
                  content {
                    name     = env_from.value.secret
                    optional = env_from.value.optional
                  }
                }
              }
            }

            resources {
              requests = c.value.requests
              limits   = c.value.resources.limits
            }

            dynamic "volume_mount" {
              for_each = c.value.mounts
              content {
                mount_path        = volume_mount.key
                name              = volume_mount.value.volume
                sub_path          = volume_mount.value.sub_path
                read_only         = volume_mount.value.read_only
                mount_propagation = volume_mount.value.propagation
              }
            }

            security_context {
              run_as_non_root            = c.value.security.non_root
              run_as_user                = c.value.security.user
              run_as_group               = c.value.security.group
              read_only_root_filesystem  = c.value.security.read_only_root_filesystem
              privileged                 = c.value.security.privileged
              allow_privilege_escalation = coalesce(c.value.security.allow_privilege_escalation, c.value.security.privileged)
              dynamic "capabilities" {
                for_each = length(c.value.security.add_capabilities) + length(c.value.security.drop_capabilities) > 0 ? [1] : []
                content {
                  add  = c.value.security.add_capabilities
                  drop = c.value.security.drop_capabilities
                }
              }
              seccomp_profile {
                type              = split("/", c.value.security.seccomp_profile)[0]
                localhost_profile = startswith(c.value.security.seccomp_profile, "Localhost/") ? trimprefix(c.value.security.seccomp_profile, "Localhost/") : null
              }
            }

            dynamic "readiness_probe" {
              for_each = [for kind, probe in c.value.probes : probe if kind == "readiness"]
              iterator = probe
              content {
                initial_delay_seconds = probe.value.initial_delay_seconds
                period_seconds        = probe.value.period_seconds
                timeout_seconds       = probe.value.timeout_seconds
                success_threshold     = probe.value.success_threshold
                failure_threshold     = probe.value.failure_threshold
                dynamic "http_get" {
                  for_each = probe.value.path[*]
                  content {
                    path   = http_get.value
                    port   = probe.value.port
                    scheme = probe.value.scheme
                    dynamic "http_header" {
                      for_each = probe.value.headers
                      content {
                        name  = http_header.key
                        value = http_header.value
                      }
                    }
                  }
                }
                dynamic "exec" {
                  for_each = probe.value.command == null ? [] : [1]
                  content {
                    command = probe.value.command
                  }
                }
                dynamic "grpc" {
                  for_each = probe.value.grpc ? [1] : []
                  content {
                    port = probe.value.port
                  }
                }
                dynamic "tcp_socket" {
                  for_each = probe.value.path == null && probe.value.command == null && !probe.value.grpc ? [1] : []
                  content {
                    port = probe.value.port
                  }
                }
              }
            }
            dynamic "liveness_probe" {
              for_each = [for kind, probe in c.value.probes : probe if kind == "liveness"]
              iterator = probe
              content {
                initial_delay_seconds = probe.value.initial_delay_seconds
                period_seconds        = probe.value.period_seconds
                timeout_seconds       = probe.value.timeout_seconds
                success_threshold     = probe.value.success_threshold
                failure_threshold     = probe.value.failure_threshold
                dynamic "http_get" {
                  for_each = probe.value.path[*]
                  content {
                    path   = http_get.value
                    port   = probe.value.port
                    scheme = probe.value.scheme
                    dynamic "http_header" {
                      for_each = probe.value.headers
                      content {
                        name  = http_header.key
                        value = http_header.value
                      }
                    }
                  }
                }
                dynamic "exec" {
                  for_each = probe.value.command == null ? [] : [1]
                  content {
                    command = probe.value.command
                  }
                }
                dynamic "grpc" {
                  for_each = probe.value.grpc ? [1] : []
                  content {
                    port = probe.value.port
                  }
                }
                dynamic "tcp_socket" {
                  for_each = probe.value.path == null && probe.value.command == null && !probe.value.grpc ? [1] : []
                  content {
                    port = probe.value.port
                  }
                }
              }
            }
            dynamic "startup_probe" {
              for_each = [for kind, probe in c.value.probes : probe if kind == "startup"]
              iterator = probe
              content {
                initial_delay_seconds = probe.value.initial_delay_seconds
                period_seconds        = probe.value.period_seconds
                timeout_seconds       = probe.value.timeout_seconds
                success_threshold     = probe.value.success_threshold
                failure_threshold     = probe.value.failure_threshold
                dynamic "http_get" {
                  for_each = probe.value.path[*]
                  content {
                    path   = http_get.value
                    port   = probe.value.port
                    scheme = probe.value.scheme
                    dynamic "http_header" {
                      for_each = probe.value.headers
                      content {
                        name  = http_header.key
                        value = http_header.value
                      }
                    }
                  }
                }
                dynamic "exec" {
                  for_each = probe.value.command == null ? [] : [1]
                  content {
                    command = probe.value.command
                  }
                }
                dynamic "grpc" {
                  for_each = probe.value.grpc ? [1] : []
                  content {
                    port = probe.value.port
                  }
                }
                dynamic "tcp_socket" {
                  for_each = probe.value.path == null && probe.value.command == null && !probe.value.grpc ? [1] : []
                  content {
                    port = probe.value.port
                  }
                }
              }
            }

            dynamic "lifecycle" {
              for_each = length(c.value.hooks) > 0 ? [1] : []
              content {
                dynamic "post_start" {
                  for_each = [for kind, hook in c.value.hooks : hook if kind == "post_start"]
                  iterator = hook
                  content {
                    dynamic "http_get" {
                      for_each = hook.value.path[*]
                      content {
                        path = http_get.value
                        port = hook.value.port
                      }
                    }
                    dynamic "exec" {
                      for_each = hook.value.command == null ? [] : [1]
                      content {
                        command = hook.value.command
                      }
                    }
                  }
                }
                dynamic "pre_stop" {
                  for_each = [for kind, hook in c.value.hooks : hook if kind == "pre_stop"]
                  iterator = hook
                  content {
                    dynamic "http_get" {
                      for_each = hook.value.path[*]
                      content {
                        path = http_get.value
                        port = hook.value.port
                      }
                    }
                    dynamic "exec" {
                      for_each = hook.value.command == null ? [] : [1]
                      content {
                        command = hook.value.command
                      }
                    }
                  }
                }
              }
            }
          }
        }

        dynamic "volume" {
          for_each = var.volumes
          content {
            name = volume.key
            dynamic "config_map" {
              for_each = volume.value.config_map[*]
              content {
                name         = config_map.value
                default_mode = volume.value.mode
                optional     = volume.value.optional
                dynamic "items" {
                  for_each = volume.value.items
                  content {
                    key  = items.key
                    path = items.value
                  }
                }
              }
            }
            dynamic "secret" {
              for_each = volume.value.secret[*]
              content {
                secret_name  = secret.value
                default_mode = volume.value.mode
                optional     = volume.value.optional
                dynamic "items" {
                  for_each = volume.value.items
                  content {
                    key  = items.key
                    path = items.value
                  }
                }
              }
            }
            dynamic "persistent_volume_claim" {
              for_each = volume.value.claim[*]
              content {
                claim_name = persistent_volume_claim.value
              }
            }
            dynamic "empty_dir" {
              for_each = volume.value.empty_dir[*]
              content {
                medium     = empty_dir.value.medium
                size_limit = empty_dir.value.size
              }
            }
            dynamic "host_path" {
              for_each = volume.value.host_path[*]
              content {
                path = host_path.value.path
                type = host_path.value.type
              }
            }
            dynamic "nfs" {
              for_each = volume.value.nfs[*]
              content {
                server = nfs.value.server
                path   = nfs.value.path
              }
            }
            dynamic "csi" {
              for_each = volume.value.csi[*]
              content {
                driver            = csi.value.driver
                volume_attributes = csi.value.attributes
                read_only         = csi.value.read_only
              }
            }
          }
        }

        dynamic "image_pull_secrets" {
          for_each = var.image_pull_secrets
          content {
            name = image_pull_secrets.value
          }
        }

        dynamic "host_aliases" {
          for_each = var.host_aliases
          content {
            ip        = host_aliases.key
            hostnames = host_aliases.value
          }
        }

        dynamic "dns_config" {
          for_each = local.has_dns_config ? [1] : []
          content {
            nameservers = var.dns.nameservers
            searches    = var.dns.searches
            dynamic "option" {
              for_each = var.dns.options
              content {
                name  = option.key
                value = option.value
              }
            }
          }
        }

        dynamic "affinity" {
          for_each = local.has_affinity ? [1] : []
          content {
            dynamic "node_affinity" {
              for_each = length(var.scheduling.nodes) > 0 ? [1] : []
              content {
                dynamic "required_during_scheduling_ignored_during_execution" {
                  for_each = length(local.required_nodes) > 0 ? [1] : []
                  content {
                    # One term, since a node must pass every rule and separate terms are alternatives.
                    node_selector_term {
                      dynamic "match_expressions" {
                        for_each = local.required_nodes
                        iterator = rule
                        content {
                          key      = rule.value.key
                          operator = rule.value.operator
                          values   = rule.value.values
                        }
                      }
                    }
                  }
                }
                dynamic "preferred_during_scheduling_ignored_during_execution" {
                  for_each = [for rule in var.scheduling.nodes : rule if rule.weight != null]
                  iterator = rule
                  content {
                    weight = rule.value.weight
                    preference {
                      match_expressions {
                        key      = rule.value.key
                        operator = rule.value.operator
                        values   = rule.value.values
                      }
                    }
                  }
                }
              }
            }
            dynamic "pod_affinity" {
              for_each = length(var.scheduling.near) > 0 ? [1] : []
              content {
                dynamic "required_during_scheduling_ignored_during_execution" {
                  for_each = [for rule in var.scheduling.near : rule if rule.weight == null]
                  iterator = rule
                  content {
                    topology_key = rule.value.topology
                    namespaces   = rule.value.namespaces
                    label_selector {
                      match_labels = rule.value.selector == null ? local.selector : rule.value.selector
                    }
                  }
                }
                dynamic "preferred_during_scheduling_ignored_during_execution" {
                  for_each = [for rule in var.scheduling.near : rule if rule.weight != null]
                  iterator = rule
                  content {
                    weight = rule.value.weight
                    pod_affinity_term {
                      topology_key = rule.value.topology
                      namespaces   = rule.value.namespaces
                      label_selector {
                        match_labels = rule.value.selector == null ? local.selector : rule.value.selector
                      }
                    }
                  }
                }
              }
            }
            dynamic "pod_anti_affinity" {
              for_each = length(var.scheduling.apart) > 0 ? [1] : []
              content {
                dynamic "required_during_scheduling_ignored_during_execution" {
                  for_each = [for rule in var.scheduling.apart : rule if rule.weight == null]
                  iterator = rule
                  content {
                    topology_key = rule.value.topology
                    namespaces   = rule.value.namespaces
                    label_selector {
                      match_labels = rule.value.selector == null ? local.selector : rule.value.selector
                    }
                  }
                }
                dynamic "preferred_during_scheduling_ignored_during_execution" {
                  for_each = [for rule in var.scheduling.apart : rule if rule.weight != null]
                  iterator = rule
                  content {
                    weight = rule.value.weight
                    pod_affinity_term {
                      topology_key = rule.value.topology
                      namespaces   = rule.value.namespaces
                      label_selector {
                        match_labels = rule.value.selector == null ? local.selector : rule.value.selector
                      }
                    }
                  }
                }
              }
            }
          }
        }

        dynamic "topology_spread_constraint" {
          for_each = var.scheduling.spread
          iterator = rule
          content {
            topology_key       = rule.value.topology
            max_skew           = rule.value.max_skew
            when_unsatisfiable = rule.value.required ? "DoNotSchedule" : "ScheduleAnyway"
            label_selector {
              match_labels = local.selector
            }
          }
        }

        dynamic "toleration" {
          for_each = var.scheduling.tolerations
          content {
            key                = toleration.value.key
            operator           = toleration.value.value == null ? "Exists" : "Equal"
            value              = toleration.value.value
            effect             = toleration.value.effect
            toleration_seconds = toleration.value.seconds
          }
        }
      }
    }
    # END generated
  }

  timeouts {
    create = var.timeout
    update = var.timeout
  }

  lifecycle {
    # BEGIN generated from _shared/pod_checks.hcl
    precondition {
      condition     = length(local.container_problems) == 0
      error_message = join("\n", distinct(local.container_problems))
    }
    # END generated
  }
}
