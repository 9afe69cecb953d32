#!/bin/bash
# dokuwiki.sh PORT [DIR]: DokuWiki in German, with its stock ?id= addresses: 140 pages in five namespaces, with old
# revisions, pictures and links to pages that nobody has written. Visitors may read, register and reset a password.
# Start: /
# Prints the real pages (from its folder of pages). It has no sitemap. Stop: kill -- -$(cat DIR/pid)
. "$(dirname "$0")/common.sh"
from_pypi
with_php 'xml ctype iconv mbstring' dokuwiki
rm -f "$ROOT/usr/share/dokuwiki/.htaccess" "$ROOT"/etc/dokuwiki/{acl,users}.auth.php
cp -rL "$ROOT/usr/share/dokuwiki" www
cp -r "$ROOT/etc/dokuwiki" www/conf
mkdir -p data/{attic,cache,index,locks,log,media,media_attic,media_meta,meta,pages,tmp}
rm www/{index.php,install.php,inc/preload.php}
grep -rl /usr/share/ www --include='*.php' | xargs sed -i "s#'/usr/share/#'$ROOT/usr/share/#"
echo '* @ALL 1' > www/conf/acl.auth.php
touch www/conf/users.auth.php
cat > www/conf/local.php <<P
<?php \$conf = array_merge(\$conf, ['title' => 'Werkstattwiki', 'lang' => 'de', 'savedir' => '$DIR/data', 'useacl' => 1,
    'updatecheck' => 0, 'dnslookups' => 0, 'recent_days' => 600]);
P
cat > router.php <<'P'
<?php $path = parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH);
if ($path != '/') return false;
$_SERVER['SCRIPT_NAME'] = '/doku.php'; chdir('www'); require 'doku.php';
P
"$PYTHON" - > expected <<'P'
import gzip, os, shutil
from pathlib import Path
from faker.utils.text import slugify
from prose import Prose

prose, changes = Prose("de_DE"), []
pick, users = prose.random.choice, [prose.fake.user_name() for _ in range(6)]
spaces = ["holz", "metall", "elektronik", "textil", "verein"]
titles = [prose.title(3) for _ in range(140)]
pages = {f"{pick(spaces)}:{slugify(title).replace('-', '_')}": title for title in titles}

def put(name, content):
    file = Path("data", name.replace(":", "/"))
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    return file

def write(page, versions, when):
    log = []
    for day, text in enumerate(versions):
        stamp = int(when.timestamp()) - (len(versions) - day) * 86400
        put(f"attic/{page}.{stamp}.txt.gz", gzip.compress(text.encode()))
        log.append(f"{stamp}\t127.0.0.1\t{'E' if day else 'C'}\t{page}\t{pick(users)}\t{prose.fake.sentence(3)}\t\t\n")
    os.utime(put(f"pages/{page}.txt", text.encode()), (stamp, stamp))
    put(f"meta/{page}.changes", "".join(log).encode())
    changes.extend(log)

times = prose.times(len(pages))
for number, ((page, title), when) in enumerate(zip(pages.items(), times)):
    versions = [f"====== {title} ======\n\n{prose.text()}\n"]
    if number % 9 == 0:
        shutil.copy("www/lib/tpl/dokuwiki/images/logo.png", f"data/media/bild{number}.png")
        versions[0] += f"\n{{{{:bild{number}.png|{prose.title(3)}}}}}\n"
    for _ in range(pick([0, 0, 1, 2, 4])):
        link = pick([*pages, *["entwurf:" + prose.fake.word()] * 20])
        versions.append(f"{versions[-1]}\n===== {prose.title(3)} =====\n\n{prose.text(2)} Siehe [[:{link}]].\n")
    write(page, versions, when)
for space in spaces:
    links = "".join(f"  * [[:{page}|{title}]]\n" for page, title in pages.items() if page.startswith(space))
    write(f"{space}:start", [f"====== {space.title()} ======\n\n{prose.line()}\n\n{links}"], times[-1])
home = f"====== Werkstattwiki ======\n\n{prose.text()}\n\n"
write("start", [home, home + "".join(f"  * [[{space}:start|{space.title()}]]\n" for space in spaces)], times[-1])
put("meta/_dokuwiki.changes", "".join(sorted(changes)).encode())

for file in Path("data/pages").rglob("*.txt"):
    page = ":".join(file.with_suffix("").parts[2:])
    print("/" if page == "start" else f"/doku.php?id={page}")
P
$PHP www/bin/indexer.php -q >&2
serve $PHP -S "127.0.0.1:$PORT" -t www router.php
