validation {
  condition = alltrue([for b in $BACKENDS : try((b.service == null) == (b.port == null) && (b.service == null) != (b.resource == null), false)])
  error_message = "Give each backend either a service and its port, or a resource. A workload has a backend output only if it has a port."
}
