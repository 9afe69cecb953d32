"""The sites under test, on loopback."""

import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

# Debian's documentation packages, and where each puts its site.
DOCS = {
    "openjdk-17-doc": "/usr/share/doc/openjdk-17-jre-headless/api",
    "python3.11-doc": "/usr/share/doc/python3.11/html",
    "postgresql-doc-15": "/usr/share/doc/postgresql-doc-15/html",
    "sqlite3-doc": "/usr/share/doc/sqlite3",
    "python-django-doc": "/usr/share/doc/python-django-doc/html",
}
NGINX = """
daemon off; pid {folder}/pid; error_log stderr crit; events {{}}
http {{
  types {{ text/html html; text/xml xml; application/pdf pdf; }}
  default_type application/octet-stream;
  log_format sizes $bytes_sent;
  access_log {log};
  sendfile on; tcp_nopush on; keepalive_requests 1000000; absolute_redirect off;
  client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
  uwsgi_temp_path {folder}; scgi_temp_path {folder};
  server {{ listen 127.0.0.1:{port}{ssl}; root {root}; {more} }}
}}
"""
NO_VALIDATORS = 'etag off; if_modified_since off; add_header Last-Modified "";'


def need(package, present):
    if not present:
        sys.exit(f"This benchmark needs Debian's {package}: apt-get install {package}")
    return present


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def _running(command, port):
    with subprocess.Popen(command) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.terminate()


@contextmanager
def nginx(root, log=None, validators=True, certificate=None):
    """With `log`, the size of each response is written there. With `certificate`, it serves https."""
    program, port = need("nginx-light", shutil.which("nginx") or shutil.which("/usr/sbin/nginx")), free_port()
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "nginx.conf")
        log = f"{log} sizes" if log else "off"
        more = "" if validators else NO_VALIDATORS
        if certificate:
            more += f"ssl_certificate {certificate}; ssl_certificate_key {certificate.with_suffix('.key')};"
        ssl = " ssl" if certificate else ""
        config.write_text(NGINX.format(folder=folder, port=port, ssl=ssl, root=root, log=log, more=more))
        with _running([program, "-c", config, "-e", "stderr"], port) as url:
            yield url.replace("http:", "https:") if certificate else url


def self_signed(folder):
    """A certificate for loopback. Its key lies beside it."""
    certificate = folder / "loopback.pem"
    command = [
        need("openssl", shutil.which("openssl")), "req", "-x509", "-newkey", "rsa:2048", "-noenc", "-subj", "/CN=bench",
        "-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", certificate.with_suffix(".key"),
    ]  # fmt: skip
    subprocess.run(command, check=True, capture_output=True)
    return certificate


def docs_folder(package):
    need(package, Path(DOCS[package], "index.html").exists())
    return Path(DOCS[package])


def docs(package, **settings):
    return nginx(docs_folder(package), **settings)


def generated(shape, pages):
    port = free_port()
    return _running([sys.executable, "-m", "benchmarks.generated", str(port), shape, str(pages)], port)
