"""How a stand-in is told from an object that some folder has made."""

from hclk8s.mapping.objects import ApiObject, dig

#: The provider hides annotations under kubernetes.io, so no block sees this one.
MARK = "hclk8s.kubernetes.io/stand-in"
MANAGER = "hclk8s-stand-in"


def marked(api_object: ApiObject) -> ApiObject:
    metadata = api_object["metadata"]
    return api_object | {"metadata": metadata | {"annotations": {**metadata.get("annotations", {}), MARK: "true"}}}


def is_stand_in(live: object) -> bool:
    return dig(live, "metadata", "annotations", MARK) is not None
