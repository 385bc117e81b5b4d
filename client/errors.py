"""What can go wrong, each with a sentence that a person can act on."""


class ClientError(Exception):
    code = "CLIENT_ERROR"


class ServerAway(ClientError):
    """No usable answer came. The request may or may not have been carried out, so a retry must be idempotent."""

    code = "SERVER_UNAVAILABLE"


class ServerFault(ServerAway):
    """The server is there, and failed on this one request."""


class Refused(ClientError):
    """The server answered, and said no."""

    def __init__(self, message: str, *, status: int, code: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.code = code or f"HTTP_{status}"
