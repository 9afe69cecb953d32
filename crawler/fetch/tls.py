"""TLS as browsers accept it, the same on every Python.

`ssl.create_default_context` is stricter than a browser, and more so from Python 3.13: it refuses older ciphers, servers
without secure renegotiation, and the certificates of many company authorities.
"""

import ssl
import sys

# Modern ciphers first, then the older ones that browsers still accept, without the kinds that no browser offers.
_CIPHERS = "ECDHE+AESGCM:ECDHE+CHACHA20:HIGH:!aNULL:!PSK:!SRP:!DSS:!CAMELLIA:!ARIA:!AESCCM"
_LEGACY_SERVER_CONNECT = 0x4  # ssl names this option only from Python 3.12


def verifying_context(certificates: str | None) -> ssl.SSLContext:
    """Trusts the system's authorities, and those of this PEM text."""
    if sys.platform in ("darwin", "win32") or not ssl.get_default_verify_paths().cafile:
        import truststore

        context: ssl.SSLContext = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        # Here the system's store is OpenSSL's own file, which truststore would read again for every connection.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.set_default_verify_paths()
    if certificates:
        context.load_verify_locations(cadata=certificates)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # what the user trusts need not be a root
    return _like_a_browser(context)


def insecure_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return _like_a_browser(context)


def _like_a_browser(context: ssl.SSLContext) -> ssl.SSLContext:
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers(f"{_CIPHERS}:@SECLEVEL=1")
    context.options |= _LEGACY_SERVER_CONNECT
    context.set_alpn_protocols(["http/1.1"])
    return context
