"""The built-in kinds that this package reads on its own account."""

from hclk8s.mapping.objects import Kind

DEFINITION = Kind("apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions", False)
EVENT = Kind("", "v1", "Event", "events", True)
NAMESPACE = Kind("", "v1", "Namespace", "namespaces", False)
POD = Kind("", "v1", "Pod", "pods", True)
REPLICA_SET = Kind("apps", "v1", "ReplicaSet", "replicasets", True)
SERVICE_ACCOUNT = Kind("", "v1", "ServiceAccount", "serviceaccounts", True)
STORAGE_CLASS = Kind("storage.k8s.io", "v1", "StorageClass", "storageclasses", False)
