"""Finds and starts Chromium, with its own access to the network switched off."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from playwright import async_api as playwright

from crawler.errors import JobError

# The shell comes first: it has no window to keep up to date, and that is much of a full browser's work.
_ON_PATH = (
    "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome",
    "microsoft-edge",
)  # fmt: skip
# The installers of macOS and Windows put nothing on PATH.
_MAC_APPS = ("Google Chrome", "Chromium", "Microsoft Edge")
_WINDOWS_FOLDERS = ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")
_WINDOWS_PROGRAMS = (
    "Google/Chrome/Application/chrome.exe",
    "Chromium/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
)
# Playwright gives one error for every failure to start, so only Chromium's log tells that the sandbox was the cause.
_SANDBOX_FAULTS = (
    "no usable sandbox",
    "sandboxing failed",
    "failed to move to new namespace",
    "suid sandbox helper",
    "setuid sandbox",
)
_UNWANTED_FEATURES = (
    # A new frame host and a spare process for every navigation, and a web page behind each address bar.
    "RenderDocument,SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup,"
    # This list replaces Playwright's own, so it repeats what matters of that.
    "HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,AvoidUnnecessaryBeforeUnloadCheckSync,PaintHolding,"
    "AimEnabled,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch"
)
_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND",  # whatever slips past interception gets nowhere
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    f"--disable-features={_UNWANTED_FEATURES}",
    "--blink-settings=imagesEnabled=false",
]


def _usual_places() -> Iterator[Path]:
    for app in _MAC_APPS:
        for folder in ("/Applications", os.path.expanduser("~/Applications")):  # noqa: PTH111 (Path's can raise)
            yield Path(folder, f"{app}.app", "Contents", "MacOS", app)
    for program in _WINDOWS_PROGRAMS:
        yield from (Path(folder, program) for folder in map(os.environ.get, _WINDOWS_FOLDERS) if folder)


def installed_browser() -> str | None:
    """The path of an installed browser, or None, which leaves Playwright to use its own."""
    on_path = next(filter(None, map(shutil.which, _ON_PATH)), None)
    return on_path or next((str(path) for path in _usual_places() if os.access(path, os.X_OK)), None)


async def launch(driver: playwright.Playwright, executable: str | None) -> playwright.Browser:
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's sandbox refuses root
    try:
        return await driver.chromium.launch(
            executable_path=executable or installed_browser(), args=_FLAGS, chromium_sandbox=not is_root
        )
    except playwright.Error as error:
        raise JobError(why_it_does_not_start(error.message)) from None


def why_it_does_not_start(log: str) -> str:
    if any(fault in log.lower() for fault in _SANDBOX_FAULTS):
        return (
            "Chromium does not start, because its sandbox cannot. Install Google Chrome or Debian's chromium-sandbox, "
            "which bring their own, and name the browser with --chromium. Or allow user namespaces: on Ubuntu 23.10 "
            "and later with `sysctl kernel.apparmor_restrict_unprivileged_userns=0`, in Docker with a seccomp "
            "profile that permits them. For root, as in most containers, the sandbox is off"
        )
    reason = log.strip().partition("\n")[0]
    return (
        f"Chromium does not start: {reason}. Install it with `python -m playwright install chromium` or your "
        "package manager, or name it with --chromium"
    )
