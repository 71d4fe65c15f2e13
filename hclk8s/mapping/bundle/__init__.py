"""The schemas that ship with hclk8s, read at first use. `scripts/bundle_schemas.py` writes them."""

from functools import cache
from pathlib import Path
from typing import Any

import orjson


@cache
def api_bundle() -> Any:
    """The built-in `kinds` and their `roots` among the OpenAPI `definitions`, keyed like "apps/v1 Deployment"."""
    return orjson.loads(Path(__file__).with_name("api.json").read_bytes())


@cache
def provider_bundle() -> Any:
    """The provider's `resources`, `data_sources` and `ephemeral_resources`, each naming one of its `blocks`."""
    return orjson.loads(Path(__file__).with_name("provider.json").read_bytes())
