#!/bin/bash
# mediawiki.sh PORT [DIR]: MediaWiki in Polish, on SQLite: 130 articles with old revisions, eight categories, redirects,
# talk pages and links to articles that nobody has written. Visitors may edit, as in a new wiki.
# Start: /    May be listed or not: ^/index\.php/(Dyskusja:[^?]+|Specjalna:(Wszystkie_strony|Kategorie))$
# Prints the real pages (articles and categories, from its database). It has no sitemap. Stop: kill -- -$(cat DIR/pid)
. "$(dirname "$0")/common.sh"
from_pypi
with_php 'xml dom xmlreader xmlwriter simplexml ctype iconv mbstring intl fileinfo pdo pdo_sqlite tokenizer' mediawiki
rm -f "$ROOT"/{usr/share,var/lib}/mediawiki/LocalSettings.php
export MW_INSTALL_PATH=$ROOT/usr/share/mediawiki MW_CONFIG_FILE=$DIR/LocalSettings.php
ln -sfn "$MW_INSTALL_PATH" www
env -u MW_CONFIG_FILE $PHP www/maintenance/install.php --dbtype sqlite --dbpath "$DIR/data" --dbname wiki --lang pl \
    --server "$ORIGIN" --scriptpath '' --confpath "$DIR" --skins Vector --pass "$(head -c 15 /dev/urandom | base64)" \
    Kronika Admin > install.log
cat >> LocalSettings.php <<P
\$wgArticlePath = '/index.php/\$1'; \$wgCacheDirectory = '$DIR/cache'; \$wgJobRunRate = 0; \$wgPingback = false;
P
"$PYTHON" - > pages.xml <<'P'
from datetime import UTC, datetime, timedelta
from xml.sax.saxutils import escape
from prose import Prose

prose = Prose("pl_PL")
pick, users = prose.random.choice, [prose.fake.user_name().title() for _ in range(7)]
categories = "Miejscowości Zabytki Rzeki Szlaki Rzemiosło Obyczaje Kuchnia Przyroda".split()
titles, times = [prose.title(3) for _ in range(130)], prose.times(130)

def page(title, versions, when):
    print(f"<page><title>{title}</title>")
    for hour, text in enumerate(versions):
        print(f"""<revision><timestamp>{when + timedelta(hours=hour):%Y-%m-%dT%H:%M:%SZ}</timestamp>
            <contributor><username>{pick(users)}</username></contributor><comment>{prose.fake.sentence(3)}</comment>
            <text xml:space="preserve">{escape(text)}</text></revision>""")
    print("</page>")

print('<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.10/" version="0.10" xml:lang="pl">')
for number, (title, when) in enumerate(zip(titles, times)):
    text, versions = f"'''{title}''' – {prose.text()}", []
    for _ in range(pick([1, 1, 2, 3, 4])):
        versions.append(f"{text}\n\n[[Kategoria:{categories[number % 8]}]]")
        target = pick([pick(titles)] * 5 + [prose.title(2)])
        text += f"\n\n== {prose.title(2)} ==\n{prose.text(2)} Zobacz [[{target}]]."
    if number % 12 == 0:
        page(alias := prose.title(2), [f"#REDIRECT [[{pick(titles)}]]"], when)
        versions.append(f"[[{alias}]]\n\n{versions[-1]}")
    page(title, versions, when)
    if number % 15 == 0:
        page(f"Dyskusja:{title}", [prose.text(2)], when)
for category in categories:
    page(f"Kategoria:{category}", [prose.line()], times[0])
links = "".join(f"* [[:Kategoria:{name}|{name}]]\n" for name in categories)
page("Strona główna", [f"{prose.text()}\n\n{links}"], datetime.now(UTC) + timedelta(seconds=1))  # after the installer's
print("</mediawiki>")
P
for step in 'importDump.php pages.xml' runJobs.php rebuildrecentchanges.php 'initSiteStats.php --update'; do
    $PHP www/maintenance/$step >> install.log
done
"$PYTHON" - > expected <<'P'
import sqlite3
from urllib.parse import quote
query = "SELECT page_namespace, page_title FROM page WHERE page_namespace IN (0, 14) AND NOT page_is_redirect"
for space, title in sqlite3.connect("data/wiki.sqlite").execute(query):
    print("/index.php/" + "Kategoria:" * (space == 14) + quote(title))
P
cat > router.php <<'P'
<?php $path = parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH);  // PHP's server would give index.php any address
if (str_starts_with($_SERVER['REQUEST_URI'], '/index.php') || file_exists("www$path")) return false;
http_response_code(404); echo 'Not found';
P
serve $PHP -S "127.0.0.1:$PORT" -t www router.php
