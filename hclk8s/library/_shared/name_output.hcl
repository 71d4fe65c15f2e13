output "name" {
  description = "The main object's name. What refers to it is applied after that object."
  value = $OBJECT.metadata[0].name
}
