"""The kinds that the simulated node reads and writes, beyond those in `cluster.kinds`."""

from hclk8s.mapping.objects import Kind

CLAIM = Kind("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims", True)
CONFIG_MAP = Kind("", "v1", "ConfigMap", "configmaps", True)
INGRESS = Kind("networking.k8s.io", "v1", "Ingress", "ingresses", True)
NODE = Kind("", "v1", "Node", "nodes", False)
POLICY = Kind("admissionregistration.k8s.io", "v1", "ValidatingAdmissionPolicy", "validatingadmissionpolicies", False)
POLICY_BINDING = POLICY._replace(name="ValidatingAdmissionPolicyBinding", plural="validatingadmissionpolicybindings")
SECRET = Kind("", "v1", "Secret", "secrets", True)
SERVICE = Kind("", "v1", "Service", "services", True)
VOLUME = Kind("", "v1", "PersistentVolume", "persistentvolumes", False)
