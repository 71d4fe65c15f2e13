variable "who" {
  default = "world"
}

output "text" {
  value = "hello ${var.who} from ${path.module}"
}
