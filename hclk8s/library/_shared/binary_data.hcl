variable "binary_data" {
  description = "Bytes in base64, by key."
  type = map(string)
  default = {}
  nullable = false
  sensitive = $SENSITIVE

  validation {
    condition = alltrue([for text in values(var.binary_data) : can(regex("^[A-Za-z0-9+/]*={0,2}$", text)) && length(text) % 4 == 0])
    error_message = "Encode each value of binary_data with base64encode or filebase64, or move plain text to data."
  }
}
