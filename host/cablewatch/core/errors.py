"""Errors that a user can act on. Each message is one line naming the cause and the remedy."""


class CablewatchError(Exception):
    """Commands print these without a traceback and exit with status 1."""


class InputError(CablewatchError, ValueError):
    """A recording, site file or model cannot be used as it is."""


class OutputError(CablewatchError):
    """A file cannot be written."""


class DeviceError(CablewatchError):
    """A port or the device behind it cannot be used."""
