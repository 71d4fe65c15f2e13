validation {
  condition     = var.$NAME == null ? true : var.$NAME >= $LEAST && floor(var.$NAME) == var.$NAME
  error_message = "Set $NAME to a whole number, $LEAST or more."
}
