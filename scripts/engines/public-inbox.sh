#!/bin/bash
# public-inbox.sh PORT [DIR]: public-inbox, the archive of two mailing lists in French: 180 messages in threads, with
# quotations. Each message also has a flat and a nested view of its thread, which repeat it.
# Start: /    May be listed or not: ^/\w+/_/text/(help|mirror|color)/$
# Prints the real pages (home, the lists and each message, from its database). It has no sitemap.
# Stop: kill -- -$(cat DIR/pid)
. "$(dirname "$0")/common.sh"
from_pypi
from_debian public-inbox libplack-perl libplack-middleware-reverseproxy-perl libdbd-sqlite3-perl libsearch-xapian-perl
export PATH=$ROOT/usr/bin:$PATH PI_CONFIG=$DIR/config PERL5LIB=$ROOT/usr/share/perl5:$(echo "$ROOT"/usr/lib/*/perl5/5*)
export XDG_CACHE_HOME=$DIR/cache
"$PYTHON" - <<'P'
import textwrap
from email.message import EmailMessage
from pathlib import Path
from prose import Prose

prose = Prose("fr_FR")
pick, people = prose.random.choice, [(prose.fake.name(), prose.fake.user_name()) for _ in range(14)]
threads = {"annonces": [], "entraide": []}
for number, when in enumerate(prose.times(180)):
    name, (person, user) = "annonces" if number % 6 == 0 else "entraide", pick(people)
    mail, body = EmailMessage(), "\n\n".join(textwrap.fill(each) for each in prose.paragraphs(3))
    mail["From"], mail["To"] = f"{person} <{user}@example.invalid>", f"{name}@example.invalid"
    mail["Message-ID"], mail["Date"] = f"<{when:%Y%m%d%H%M%S}.{number}@example.invalid>", when
    if name == "entraide" and threads[name] and prose.random.random() < 0.7:
        thread = pick(threads[name][-2:])
        parent, said = pick(thread)
        mail["Subject"], mail["In-Reply-To"] = "Re: " + thread[0][0]["Subject"], parent["Message-ID"]
        quote = f"{parent['From'].addresses[0].display_name} a écrit :\n{textwrap.indent(said, '> ', bool)}\n\n"
        mail.set_content(pick([quote, quote, ""]) + body + f"\n\n-- \n{person}\n")
    else:
        threads[name].append(thread := [])
        mail["Subject"] = prose.title(6)
        mail.set_content(body + f"\n\n-- \n{person}\n")
    thread.append((mail, body))
    Path("mail", name).mkdir(parents=True, exist_ok=True)
    Path("mail", name, f"{number:03}").write_bytes(mail.as_bytes())
P
for list in annonces entraide; do
    public-inbox-init -V2 -j1 "$list" "$DIR/$list" "$ORIGIN/$list" "$list@example.invalid" >&2
    echo "Liste $list du jardin partagé" > "$list/description"
    perl -MPublicInbox::Config -MPublicInbox::InboxWritable -e '
        my $importer = PublicInbox::InboxWritable->new(PublicInbox::Config->new->lookup_name(shift))->importer(0);
        $importer->add(PublicInbox::InboxWritable::eml_from_path($_)) for @ARGV;
        $importer->done' "$list" mail/"$list"/* >&2
done
git config --file config publicinbox.wwwlisting all
"$PYTHON" - > expected <<'P'
import sqlite3
print("/")
for name in "annonces", "entraide":
    print(f"/{name}/")
    for (message,) in sqlite3.connect(f"{name}/msgmap.sqlite3").execute("SELECT mid FROM msgmap"):
        print(f"/{name}/{message}/")
P
serve public-inbox-httpd -W0 -l "127.0.0.1:$PORT"
