"""The ways in which a request can fail. A failure is a value, never an exception."""

from enum import StrEnum


class Failure(StrEnum):
    """Why a request gave no usable response."""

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
    BAD_HEADER = "bad-header"  # browsers may put up with it, but our HTTP library does not
    NOT_TLS = "not-tls"  # an https URL of a server that speaks plain http
    HOST_DOWN = "host-down"  # not requested, since its host was given up
    DNS_TEMPORARY = "dns-temporary"  # the resolver failed, which says nothing of the host
    ACTION = "action"  # not requested, since that would delete something
    EXCEPTION = "exception"  # our own code raised while it read the page

    @property
    def unreadable(self) -> bool:
        """A visitor may well see the page although we could not read it, so a link to it is not broken."""
        return self in _UNREADABLE


class CertificateFault(StrEnum):
    """Why a server's certificate was refused, where that is the cause of a `Failure.TLS`."""

    NO_ISSUER = "no-issuer"  # the chain stops short of a trusted root. A browser may fetch what is missing
    SELF_SIGNED = "self-signed"
    INVALID = "invalid"  # it has expired, is for another name, or has any other fault


_UNREADABLE = frozenset(
    {
        Failure.PROTOCOL,
        Failure.TOO_LARGE,
        Failure.OVER_COMPRESSED,
        Failure.PARSER_LIMIT,
        Failure.CHALLENGE,
        Failure.BROWSER,
        Failure.BAD_HEADER,
        Failure.HOST_DOWN,
        Failure.DNS_TEMPORARY,
        Failure.ACTION,
        Failure.EXCEPTION,
    }
)
