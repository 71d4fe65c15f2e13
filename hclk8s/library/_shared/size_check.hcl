validation {
  condition = alltrue([for size in $SIZES : can(regex("^[0-9]+(\\.[0-9]+)?([KMGTPE]i|[kMGTPE])$", size))])
  error_message = "Write size with a unit, such as \"10Gi\" or \"500Mi\"."
}
