"""The built-in kinds that hclk8s reads and writes on its own account."""

from hclk8s.mapping.objects import Kind

CLAIM = Kind("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims", True)
CONFIG_MAP = Kind("", "v1", "ConfigMap", "configmaps", True)
DEFINITION = Kind("apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions", False)
EVENT = Kind("", "v1", "Event", "events", True)
INGRESS = Kind("networking.k8s.io", "v1", "Ingress", "ingresses", True)
LEASE = Kind("coordination.k8s.io", "v1", "Lease", "leases", True)
LIMIT_RANGE = Kind("", "v1", "LimitRange", "limitranges", True)
NAMESPACE = Kind("", "v1", "Namespace", "namespaces", False)
NODE = Kind("", "v1", "Node", "nodes", False)
POD = Kind("", "v1", "Pod", "pods", True)
POLICY = Kind("admissionregistration.k8s.io", "v1", "ValidatingAdmissionPolicy", "validatingadmissionpolicies", False)
POLICY_BINDING = POLICY._replace(name="ValidatingAdmissionPolicyBinding", plural="validatingadmissionpolicybindings")
QUOTA = Kind("", "v1", "ResourceQuota", "resourcequotas", True)
REPLICA_SET = Kind("apps", "v1", "ReplicaSet", "replicasets", True)
SECRET = Kind("", "v1", "Secret", "secrets", True)
SERVICE = Kind("", "v1", "Service", "services", True)
SERVICE_ACCOUNT = Kind("", "v1", "ServiceAccount", "serviceaccounts", True)
STORAGE_CLASS = Kind("storage.k8s.io", "v1", "StorageClass", "storageclasses", False)
VOLUME = Kind("", "v1", "PersistentVolume", "persistentvolumes", False)
