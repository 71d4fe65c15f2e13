"""Stand-ins for the files that a folder reads and a checkout of it does not have."""

import os
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

from hclk8s.engine.model.pretences import Pretence, Pretended
from hclk8s.hcl.made_up import has_made_up_word, made_up_document, made_up_text

#: People keep these beside a configuration, and out of its repository.
_CREDENTIALS = (".pem", ".key", ".crt", ".cer", ".pub", ".p12", ".pfx")
_DOCUMENTS = (".yaml", ".yml", ".json", ".tpl", ".tftpl", ".tmpl")


class MissingFiles:
    def __init__(self, folder: Path, pretences: set[Pretence]) -> None:
        self._folder, self._pretences = folder.absolute(), pretences
        self._supplied: set[str] = set()

    def content_of(self, path: str) -> str | None:
        if path not in self._supplied:
            return None
        return made_up_document(path) if path.endswith(_DOCUMENTS) else made_up_text(path)

    def supply(self, path: str) -> bool:
        """Give the file a stand-in, if it has none yet and may have one."""
        if path in self._supplied or not self.may_stand_in_for(path):
            return False
        self._supplied.add(path)
        self._pretences.add(Pretence(Pretended.MADE_UP, f"the file {path}"))
        return True

    def may_stand_in_for(self, path: str) -> bool:
        """Any other file that is missing from the folder is a mistake, and so is one whose name is nearly another's."""
        file = Path(os.path.abspath(self._folder / os.path.expanduser(path)))
        if os.path.lexists(file):
            return False
        if has_made_up_word(path):
            return True
        with suppress(OSError):
            namesakes = [each.name for each in file.parent.iterdir() if each.suffix == file.suffix]
            if get_close_matches(file.name, namesakes, 1, 0.85):
                return False
        return not file.is_relative_to(self._folder) or file.suffix in _CREDENTIALS
