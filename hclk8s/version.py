"""The release number. `setup.cfg` reads it from here."""

VERSION = "0.2.0"


#: The release whose language and behaviour hclk8s follows. Plugins and wrappers are told of it.
OPENTOFU_VERSION = "1.11.5"
