selector = optional(map(string))
namespaces = optional(list(string))
topology = optional(string, "kubernetes.io/hostname")
weight = optional(number)
