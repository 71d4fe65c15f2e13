"""A mirror of providers in an OCI registry: a repository for each, a tag for each version, a manifest a platform."""

from collections.abc import Sequence

from hclk8s.config.cli_settings import CliSettings
from hclk8s.config.fetching.oci import INDEX, MANIFEST, Repository
from hclk8s.config.fetching.web import NotFound, speaking_to
from hclk8s.config.settings_syntax import Section
from hclk8s.hcl.diagnostics import DiagnosticError, Source
from hclk8s.hcl.evaluator import Scope, evaluate
from hclk8s.hcl.parser import parse_template_file
from hclk8s.hcl.references import references
from hclk8s.plugins.install.origins import Origin, Package
from hclk8s.plugins.sources import ProviderSource

_PROVIDER, _TARGET = "application/vnd.opentofu.provider", "application/vnd.opentofu.provider-target"
#: What a template calls the parts of a source.
_SYMBOLS = ("hostname", "namespace", "type")
_ROLE = "registry of OCI artifacts"


class OciMirror(Origin):
    def __init__(self, block: Section, include: Sequence[ProviderSource], settings: CliSettings) -> None:
        self._block, self._settings, self._text = block, settings, block.required("repository_template")
        self._repositories: dict[ProviderSource, Repository] = {}
        try:
            self._template = parse_template_file(Source("repository_template", self._text))
        except DiagnosticError:
            raise block.mistake('"repository_template" is not a valid template.') from None
        used = {each.root for each in references(self._template)}
        for index, symbol in enumerate(_SYMBOLS):
            # Otherwise two providers would share a repository, and one would be installed for the other.
            included = {pattern[index] for pattern in include}
            if symbol not in used and (len(included) != 1 or "*" in included):
                raise block.mistake(f'"repository_template" must use "{symbol}", unless "include" allows only one.')

    def __str__(self) -> str:
        return self._text

    def versions(self, source: ProviderSource) -> list[str]:
        repository = self._repository(source)
        with speaking_to(repository.address, _ROLE):
            try:
                return [tag.replace("_", "+") for tag in repository.tags() if tag.count(".") >= 2 and tag[0].isdigit()]
            except NotFound:
                return []

    def package(self, source: ProviderSource, version: str, platform: str) -> Package | None:
        repository, (system, architecture) = self._repository(source), platform.split("_")
        with speaking_to(repository.address, _ROLE):
            digests = [
                each["digest"]
                for each in repository.manifest(version.replace("+", "_"), INDEX, _PROVIDER)["manifests"]
                if each.get("artifactType") == _TARGET
                and (each["platform"]["os"], each["platform"]["architecture"]) == (system, architecture)
                and not each["platform"].get("os.version")
            ]
            if not digests:
                return None
            if len(digests) > 1 or ":" not in digests[0]:
                raise repository.refusal(f"version {version} does not have exactly one manifest for {platform}")
            url, digest = repository.archive(repository.manifest(digests[0], MANIFEST, _TARGET))
        expected = frozenset({digest.replace("sha256:", "zh:")})
        return Package(url, expected, trust="verified checksum", login=repository.authorization)

    def _repository(self, source: ProviderSource) -> Repository:
        if source not in self._repositories:
            try:
                address = evaluate(self._template, Scope(dict(zip(_SYMBOLS, source, strict=True)), {}))
                self._repositories[source] = Repository(str(address), self._settings)
            except DiagnosticError as failure:
                problem = failure.diagnostics[0]
                raise self._block.mistake(f'"repository_template" fails for {source}. {problem.detail}') from None
        return self._repositories[source]
