validation {
  condition = alltrue([for route in $ROUTES : startswith(route.path, "/")])
  error_message = "Start the path with a slash, as in \"/api\"."
}
validation {
  condition = alltrue([for route in $ROUTES : contains(["Prefix", "Exact", "ImplementationSpecific"], route.path_type)])
  error_message = "Set path_type to Prefix, Exact or ImplementationSpecific."
}
validation {
  condition = alltrue([for route in $ROUTES : can(regex("^(\\*\\.)?[a-z0-9]([-.a-z0-9]*[a-z0-9])?$", route.host)) if route.host != null])
  error_message = "Write host as a lower-case DNS name with no scheme or port, such as \"web.example.com\" or \"*.example.com\"."
}
