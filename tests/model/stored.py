"""A backend's state, read where Terraform keeps it, with none of the product in between."""

import gzip
import json
from contextlib import closing
from functools import cache

import urllib3

from tests.model.api import Api


def stored_document(place, folder, kubeconfig):
    """The default workspace's state, for a folder with that backend."""
    if place.type == "local":
        return json.loads((folder / "terraform.tfstate").read_bytes())
    if place.type == "kubernetes":
        return json.loads(_in_cluster(place.arguments, kubeconfig))
    return json.loads(_READERS[place.type](place.arguments, place.environ))


def _in_cluster(arguments, kubeconfig):
    with closing(Api(kubeconfig)) as api:
        secret = api.list("v1", "Secret", arguments["namespace"])[f"tfstate-default-{arguments['secret_suffix']}"]
    return gzip.decompress(secret["stringData"]["tfstate"].encode("latin-1"))


@cache
def _s3_client(url):
    import boto3

    keys = {"aws_access_key_id": "made-up", "aws_secret_access_key": "made-up"}
    return boto3.Session(region_name="us-east-1", **keys).client("s3", endpoint_url=url)


def _s3(arguments, _environ):
    client = _s3_client(arguments["endpoints"]["s3"])
    return client.get_object(Bucket=arguments["bucket"], Key=arguments["key"])["Body"].read()


def _gcs(arguments, _environ):
    url = f"{arguments['storage_custom_endpoint']}b/{arguments['bucket']}/o/{arguments['prefix']}%2Fdefault.tfstate"
    return _fetched(f"{url}?alt=media", {"Authorization": f"Bearer {arguments['access_token']}"})


def _azurerm(arguments, environ):
    from azure.storage.blob import BlobClient

    credential = {"account_name": arguments["storage_account_name"], "account_key": arguments["access_key"]}
    place = environ["HCLK8S_AZURE_ENDPOINT"], arguments["container_name"], arguments["key"]
    with BlobClient(*place, credential=credential, connection_verify=environ.get("SSL_CERT_FILE", True)) as blob:
        return blob.download_blob().readall()


def _pg(arguments, _environ):
    import psycopg
    from psycopg.sql import SQL, Identifier

    query = SQL("SELECT data FROM {}.states WHERE name = 'default'").format(Identifier(arguments["schema_name"]))
    with psycopg.connect(arguments["conn_str"]) as connection:
        return connection.execute(query).fetchone()[0]


def _http(arguments, _environ):
    account = f"{arguments['username']}:{arguments['password']}"
    return _fetched(arguments["address"], urllib3.make_headers(basic_auth=account))


def _fetched(url, headers):
    reply = urllib3.request("GET", url, headers=headers)
    assert reply.status == 200, f"GET {url}: {reply.status}"
    return reply.data


_READERS = {"s3": _s3, "gcs": _gcs, "azurerm": _azurerm, "pg": _pg, "http": _http}
