"""--notify: posts a run's status to a webhook. The webhook's URL is a secret, so no message holds it."""

import re
from dataclasses import replace

from msgspec import json

from crawler import loop
from crawler.config import Options
from crawler.errors import SitechartError, without_logins
from crawler.fetch.config import access_for
from crawler.web.urls import parse

_TRIES = 2  # a second try covers a dropped connection, and more would hold up a run whose webhook is down


def chat_text(text: str) -> str:
    """Text that Slack and Mattermost show as it is. It can quote a site, which must not add a link or a mention."""
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"(?<=@)(?=\w)|(?<=\])(?=\()", "\N{ZERO WIDTH SPACE}", text)


def post(webhook: str, status: dict[str, object], text: str, options: Options) -> str | None:
    """Gives a warning if it could not be delivered."""
    body = json.encode(status | {"text": chat_text(text)})
    try:
        failure = loop.run(_post(webhook, body, options))
    except SitechartError:  # the fault that ended the run may be in an option that this request needs too
        failure = "the options for requests are not valid"
    return failure and f"The notification was not delivered: {failure}."


async def _post(webhook: str, body: bytes, options: Options) -> str | None:
    from crawler.fetch.client import Client

    # The site's credentials and --insecure are for the site. A login in the webhook's own URL is sent to it.
    access = await access_for(webhook, replace(options, header=(), pass_header=(), basic_auth=None, insecure=False))
    url = without_logins(parse(webhook) or webhook)
    async with Client(access) as client:
        for _ in range(_TRIES):
            response = await client.post(url, body, "application/json")
            if response.status and response.status < 500:
                break
    return None if 200 <= (response.status or 0) < 300 else response.error or f"HTTP {response.status}"
