"""The version of the package, which `setup.cfg` reads from here."""

VERSION = "0.1.0"
