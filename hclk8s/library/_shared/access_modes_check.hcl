validation {
  condition = alltrue([
    for modes in $LISTS :
    length(modes) > 0 && length(setsubtract(modes, ["ReadWriteOnce", "ReadWriteOncePod", "ReadOnlyMany", "ReadWriteMany"])) == 0
    if modes != null
  ])
  error_message = "List access_modes from ReadWriteOnce, ReadWriteOncePod, ReadOnlyMany and ReadWriteMany."
}
