topology_key = rule.value.topology
namespaces = rule.value.namespaces
label_selector {
  match_labels = rule.value.selector == null ? local.selector : rule.value.selector
}
