"""The ways in which a request can fail. A failure is a value, never an exception."""

from enum import StrEnum


class Failure(StrEnum):
    """Why a request gave no usable answer."""

    TIMEOUT = "timeout"
    DNS = "dns"
    CONNECTION = "connection"
    TLS = "tls"
    PROXY = "proxy"
    PROTOCOL = "protocol"
    TRUNCATED = "truncated"
    TOO_LARGE = "too-large"
    OVER_COMPRESSED = "over-compressed"
    BAD_ENCODING = "bad-encoding"
    PARSER_LIMIT = "parser-limit"
    CHALLENGE = "challenge"
    PRIVATE_ADDRESS = "private-address"
    REDIRECT_LOOP = "redirect-loop"
    BROWSER = "browser"
    FILE = "file"
