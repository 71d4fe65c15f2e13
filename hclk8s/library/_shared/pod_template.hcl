template {
  metadata {
    labels = merge(var.pod_labels, local.selector)
    annotations = local.pod_annotations
  }
  spec {
    # Named outright, since an omitted account would leave the previous one in place.
    service_account_name = coalesce(var.service_account, "default")
    automount_service_account_token = var.automount_token
    restart_policy = coalesce(var.restart_policy, local.restart_policies[0])
    termination_grace_period_seconds = var.grace_period_seconds
    host_network = var.host_network
    dns_policy = coalesce(var.dns.policy, var.host_network ? "ClusterFirstWithHostNet" : "ClusterFirst")
    hostname = var.dns.hostname
    subdomain = var.dns.subdomain
    node_name = var.scheduling.node_name
    node_selector = var.scheduling.node_selector
    priority_class_name = var.scheduling.priority_class

    security_context {
      run_as_non_root = var.security.non_root
      run_as_user = var.security.user
      run_as_group = var.security.group
      fs_group = var.security.fs_group
      # include seccomp PROFILE=var.security.seccomp_profile
      dynamic "sysctl" {
        for_each = var.security.sysctls
        content {
          name = sysctl.key
          value = sysctl.value
        }
      }
    }

    dynamic "container" {
      for_each = [for c in local.containers : c if !c.init]
      iterator = c
      content {
        # include container
      }
    }

    dynamic "init_container" {
      for_each = [for c in local.containers : c if c.init]
      iterator = c
      content {
        # include container
      }
    }

    # include volumes

    dynamic "image_pull_secrets" {
      for_each = var.image_pull_secrets
      content {
        name = image_pull_secrets.value
      }
    }

    dynamic "host_aliases" {
      for_each = var.host_aliases
      content {
        ip = host_aliases.key
        hostnames = host_aliases.value
      }
    }

    dynamic "dns_config" {
      for_each = local.has_dns_config ? [1] : []
      content {
        nameservers = var.dns.nameservers
        searches = var.dns.searches
        dynamic "option" {
          for_each = var.dns.options
          content {
            name = option.key
            value = option.value
          }
        }
      }
    }

    # include scheduling
  }
}
