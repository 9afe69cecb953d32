"""From an exception of the HTTP library to a `Failure`, with a detail that names the cause.

For example, a `ClientConnectorDNSError` becomes `dns`, with the detail "shop.example is not known". The text of
aiohttp's errors is never passed on whole, since it can hold the proxy's password.

The failure goes by the exception's type and codes. Only a malformed response has neither, so `_framing_fault` reads
the parser's message.
"""

import os
import re
import socket

import aiohttp
from aiohttp.http_exceptions import HttpProcessingError

from crawler.fetch.guard import PrivateAddressError
from crawler.model.failure import CertificateFault, Failure
from crawler.text import printable

_CERTIFICATE_FAULTS = {  # by OpenSSL's X509_V_ERR codes
    2: CertificateFault.NO_ISSUER,  # UNABLE_TO_GET_ISSUER_CERT
    18: CertificateFault.SELF_SIGNED,  # DEPTH_ZERO_SELF_SIGNED_CERT
    19: CertificateFault.SELF_SIGNED,  # SELF_SIGNED_CERT_IN_CHAIN
    20: CertificateFault.NO_ISSUER,  # UNABLE_TO_GET_ISSUER_CERT_LOCALLY
    21: CertificateFault.NO_ISSUER,  # UNABLE_TO_VERIFY_LEAF_SIGNATURE
}
# With these the resolver itself has failed, and has not said that the name is unknown.
_RESOLVER_FAILED = (socket.EAI_AGAIN, socket.EAI_FAIL, socket.EAI_MEMORY, getattr(socket, "EAI_SYSTEM", 0))
# The reasons that OpenSSL gives when it reads a plain HTTP response as a handshake.
_PLAIN_HTTP = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "PACKET_LENGTH_TOO_LONG", "UNKNOWN_PROTOCOL")
# The parser gives its reason, and then the line that it stopped at as a bytes literal.
_PARSER_MESSAGE = re.compile(r"""(?P<reason>.*?)(?::\s+b['"](?P<line>.*?)['"]?\.?\s*\^?)?\s*""", re.S)
_ABOUT_HEADERS = re.compile(r"header|content-length|transfer-encoding|chunk size", re.I)


def failure_of(fault: Exception, *, in_body: bool) -> tuple[Failure, str]:
    """`in_body`: the status and headers had arrived."""
    match fault:
        case TimeoutError():
            return Failure.TIMEOUT, ""
        case PrivateAddressError():
            return Failure.PRIVATE_ADDRESS, f"{fault} is not a public address"
        case _ if in_body:
            return Failure.TRUNCATED, ""
        case aiohttp.ClientHttpProxyError():
            return Failure.PROXY, f"the proxy answered {fault.status}"
        case aiohttp.ClientProxyConnectionError():
            return Failure.PROXY, "the proxy cannot be reached"
        case aiohttp.ClientConnectorCertificateError():
            return Failure.TLS, _certificate_detail(fault)
        case aiohttp.ClientSSLError():
            reason = getattr(fault.os_error, "reason", None)
            if reason in _PLAIN_HTTP:
                return Failure.NOT_TLS, "the server does not speak https there"
            return Failure.TLS, reason or "the handshake failed"
        case aiohttp.ClientConnectorDNSError() if fault.os_error.errno in _RESOLVER_FAILED:
            return Failure.DNS_TEMPORARY, f"the name server gave no answer for {fault.host}"
        case aiohttp.ClientConnectorDNSError():
            return Failure.DNS, f"{fault.host} is not known"
        case OSError():
            return Failure.CONNECTION, os.strerror(fault.errno) if fault.errno and fault.errno > 0 else ""
        case aiohttp.ClientConnectionError():
            return Failure.CONNECTION, "closed without a response"
        case aiohttp.ClientResponseError() | HttpProcessingError() if detail := _framing_fault(fault.message):
            return Failure.BAD_HEADER, detail
    return Failure.PROTOCOL, "the response is not valid HTTP"


def certificate_fault_of(fault: Exception) -> CertificateFault | None:
    if not isinstance(fault, aiohttp.ClientConnectorCertificateError):
        return None
    return _CERTIFICATE_FAULTS.get(getattr(fault.certificate_error, "verify_code", 0), CertificateFault.INVALID)


def _certificate_detail(fault: aiohttp.ClientConnectorCertificateError) -> str:
    if certificate_fault_of(fault) is CertificateFault.NO_ISSUER:
        return "the server leaves out its intermediate certificate, or its authority is not trusted here"
    return getattr(fault.certificate_error, "verify_message", None) or "bad certificate"


def _framing_fault(message: str) -> str | None:
    """What is wrong with a response that is HTTP, but sloppy. A header's value is left out: it may be a cookie."""
    parts = _PARSER_MESSAGE.fullmatch(message[:2000])
    assert parts
    reason = " ".join(parts["reason"].split())[:100]
    line = parts["line"] or ""
    if reason.startswith("Got more than"):
        return "a header is past sitechart's size limit"
    if reason.startswith("Bad status line"):
        if line.upper().startswith("HTTP/"):
            return printable(f"the status line is {line[:40]!r}")
        # The body went on past its declared length, and the rest was read as the next response.
        is_markup = "<" in line or ">" in line
        return "the body is longer than its Content-Length, or has no headers" if is_markup else None
    if "data after" in reason.lower():
        return "the body is longer than its Content-Length"
    if not _ABOUT_HEADERS.search(reason):
        return None
    if "chunk size" in reason:
        return "Transfer-Encoding says chunked, but the body is not"
    name, colon, _ = line.partition(":")
    if colon and not name:
        return "a header has no name"
    is_named = (colon or "token" in reason) and name.lower() not in reason.lower()
    return printable(f"{reason}: {name[:60]!r}" if is_named else reason)
