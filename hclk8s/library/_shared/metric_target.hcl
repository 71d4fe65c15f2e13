target {
  type = m.value.utilization != null ? "Utilization" : m.value.average_value != null ? "AverageValue" : "Value"
  average_utilization = m.value.utilization
  average_value = m.value.average_value
  value = m.value.value
}
