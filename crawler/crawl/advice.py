"""What to tell the user when the crawl cannot begin."""

from crawler.config import Options
from crawler.crawl.dispatch.host_queue import challenged
from crawler.errors import JobError
from crawler.model.failure import CertificateFault, Failure
from crawler.model.pages import PageData


def unreachable(url: str, page: PageData, options: Options) -> JobError:
    """The error for a URL that the crawl cannot do without, with the likeliest remedy."""
    if page.error is Failure.CHALLENGE:
        return challenged(url, page)
    advice = _advice(page, options)
    return JobError(f"cannot fetch {url}: {page.answer}" + (f". {advice}" if advice else ""))


def _advice(page: PageData, options: Options) -> str | None:
    """It never tells the user to add an option that they gave."""
    has_login = bool(options.basic_auth or options.header)
    match page.error or page.status:
        case 401:
            return "The login was refused" if has_login else "Give a login with --basic-auth or --header"
        case 403 if has_login:
            return "The server refuses this client; the login may have expired, or it may want another User-Agent"
        case 403:
            return (
                "The server refuses this client; it may need a login (--basic-auth, --header), a --pass-header "
                "for its firewall, or another --user-agent"
            )
        case Failure.NOT_TLS:
            return "Try http://"
        case Failure.TIMEOUT:
            return "A slow site may need a longer --timeout"
        case Failure.TLS if not options.insecure:
            return _certificate_advice(page.certificate, has_ca_file=bool(options.ca_file))
    return None


def _certificate_advice(fault: CertificateFault | None, *, has_ca_file: bool) -> str:
    advice = []
    if fault is CertificateFault.NO_ISSUER:
        advice.append(
            "Browsers fetch a missing intermediate, but search engines may not: have the server send its full chain"
        )
    if fault in (CertificateFault.NO_ISSUER, CertificateFault.SELF_SIGNED) and not has_ca_file:
        advice.append("For a private certificate authority, use --ca-file")
    return ". ".join([*advice, "--insecure turns the check off"])
