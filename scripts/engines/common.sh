# What the engines' scripts share. It takes their arguments, and leaves them in an empty DIR.
# Programs go into DIR-tools, which later runs use again. Only the list of real pages may go to standard output.
set -euo pipefail
HERE=$(cd "$(dirname "$0")" && pwd)
PORT=${1:?name a port}
ORIGIN=http://127.0.0.1:$PORT
DIR=$(realpath -m "${2:-${TMPDIR:-/tmp}/engine-$(basename "$0" .sh)-$PORT}")
TOOLS=$DIR-tools
ROOT=$TOOLS/root
PYTHON=$TOOLS/venv/bin/python
export PYTHONPATH=$HERE:$DIR PYTHONDONTWRITEBYTECODE=1 PYTHONWARNINGS=ignore

if curl -so /dev/null "$ORIGIN/"; then echo "Port $PORT is in use" >&2; exit 1; fi
if [ -e "$DIR" ] && [ ! -d "$TOOLS" ]; then echo "$DIR exists, and is no engine's folder" >&2; exit 1; fi
rm -rf "$DIR"
mkdir -p "$DIR" "$TOOLS"
cd "$DIR"

# from_pypi PACKAGE...: into the environment of $PYTHON, with Faker for prose.py.
from_pypi() {
    [ ! -f "$TOOLS/installed" ] || return 0
    python3 -m venv "$TOOLS/venv"
    "$PYTHON" -m pip install --quiet faker "$@" >&2
    touch "$TOOLS/installed"
}

# from_debian PACKAGE...: unpacked into $ROOT, with what they need and this system lacks. No service is started.
from_debian() {
    export LD_LIBRARY_PATH=$ROOT/usr/lib/$(uname -m)-linux-gnu
    [ ! -f "$TOOLS/unpacked" ] || return 0
    local needed deb link
    needed=$(apt-get -s --no-install-recommends install "$@" | awk '/^Inst/ {print $2}')
    (cd "$TOOLS" && apt-get -qq download $(printf '%s\n' "$@" $needed | sort -u) >&2)
    for deb in "$TOOLS"/*.deb; do dpkg -x "$deb" "$ROOT" && rm "$deb"; done
    find "$ROOT" -lname '/*' | while read -r link; do ln -sfn "$ROOT$(readlink "$link")" "$link"; done
    touch "$TOOLS/unpacked"
}

# with_php 'EXTENSION...' PACKAGE...: as from_debian, and $PHP is a PHP that sends no mail and opens no URL.
with_php() {
    local version
    version=$(apt-cache depends php-cli | grep -oP 'php\K[0-9.]+(?=-cli)' | sed -n 1p)
    from_debian "php$version"-{cli,common,opcache,xml,mbstring,intl,sqlite3} "${@:2}"
    {
        echo "extension_dir=$(echo "$ROOT"/usr/lib/php/2*)"
        echo "include_path=.:$ROOT/usr/share/php"
        printf 'extension=%s\n' $1
        printf '%s\n' zend_extension=opcache display_errors=0 log_errors=1 "error_log=$DIR/php.log" memory_limit=512M \
            sendmail_path=/bin/true allow_url_fopen=0 disable_functions=fsockopen,stream_socket_client
    } > php.ini
    PHP="$ROOT/usr/bin/php$version -n -c $DIR/php.ini"
}

# serve COMMAND...: starts the server, waits for it, and prints the file `expected`, which holds paths.
serve() {
    setsid "$@" > server.log 2>&1 < /dev/null &
    echo $! > pid
    curl -so /dev/null --retry 60 --retry-delay 1 --retry-connrefused "$ORIGIN/" || { cat server.log >&2; exit 1; }
    sort -u expected | sed "s#^#$ORIGIN#"
}
