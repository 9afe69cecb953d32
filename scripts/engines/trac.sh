#!/bin/bash
# trac.sh PORT [DIR]: Trac, with 130 tickets and their comments, 30 wiki pages with old versions, and four milestones.
# Start: /    May be listed or not: ^/(timeline|query|search|about|report/\d+|wiki/(TitleIndex|RecentChanges))$
# Prints the real pages (home, wiki pages, tickets, milestones, the roadmap and the list of reports, from its database).
# It has no sitemap. Stop: kill -- -$(cat DIR/pid)
. "$(dirname "$0")/common.sh"
from_pypi 'trac==1.6' 'setuptools<80'
"$TOOLS/venv/bin/trac-admin" env initenv Lantern sqlite:db/trac.db > initenv.log
"$PYTHON" - > expected <<'P'
from datetime import timedelta
from trac.env import Environment
from trac.ticket.model import Milestone, Ticket
from trac.wiki.model import WikiPage
from prose import Prose

prose, env = Prose("en_US"), Environment("env")
pick, users = prose.random.choice, [prose.fake.user_name() for _ in range(9)]
env.config.set("header_logo", "src", "common/trac_banner.png")
env.config.save()
# Trac's own manual is not this site's content.
env.db_transaction("DELETE FROM wiki WHERE name NOT IN ('TitleIndex', 'RecentChanges')")

def write(name, text, when):
    page = WikiPage(env, name)
    page.text = text
    page.save(pick(users), prose.fake.sentence(4), when)

names = [pick(["", "", "Guide/", "Design/"]) + prose.title(3).title().replace(" ", "") for _ in range(30)]
times = prose.times(30)
for name, when in zip(names, times):
    text = f"= {prose.title()} =\n\n{prose.text()}"
    for version in range(pick([1, 1, 2, 3, 5])):
        write(name, text, when + timedelta(hours=version))
        text += f"\n\n{prose.text(1)} See [wiki:/{pick(names)}] and #{prose.random.randint(1, 130)}."
home = f"= Lantern =\n\n{prose.text()}\n\n"
write("WikiStart", home, times[0])
write("WikiStart", home + "".join(f" * [wiki:{name}]\n" for name in names), times[-1])

milestones = list(Milestone.select(env))
for milestone in milestones:
    milestone.description = prose.text(2)
    milestone.update()
for when in prose.times(130):
    ticket = Ticket(env)
    ticket.populate(dict(
        summary=prose.title(7), description=prose.text(3), reporter=pick(users), owner=pick(users), status="new",
        type=pick(["defect", "enhancement", "task"]), priority=pick(["major", "major", "minor", "critical"]),
        component=pick(["component1", "component2"]), milestone=pick(milestones).name, version=pick(["1.0", "2.0"]),
        keywords=pick(["", "", "docs", "speed", "install"]),
    ))
    ticket.insert(when)
    for hour in range(1, pick([1, 1, 2, 3, 6])):
        ticket.save_changes(pick(users), prose.text(2), when + timedelta(hours=hour))
    if prose.random.random() < 0.1:
        ticket["description"] += "\n\n" + prose.line()
        ticket.save_changes(pick(users), "", when + timedelta(days=1))
    if prose.random.random() < 0.4:
        ticket["status"], ticket["resolution"] = "closed", pick(["fixed", "fixed", "wontfix"])
        ticket.save_changes(pick(users), prose.line(), when + timedelta(days=2))

print("/", "/roadmap", "/report", sep="\n")
for (path,) in env.db_query("""
    SELECT '/wiki/' || name FROM wiki WHERE name NOT IN ('WikiStart', 'TitleIndex', 'RecentChanges')
    UNION SELECT '/ticket/' || id FROM ticket UNION SELECT '/milestone/' || name FROM milestone"""):
    print(path)
P
serve "$TOOLS/venv/bin/tracd" --single-env --hostname 127.0.0.1 --port "$PORT" "$DIR/env"
