validation {
  condition = contains(["Filesystem", "Block"], coalesce(var.volume_mode, "Filesystem"))
  error_message = "Set volume_mode to Filesystem or Block."
}
