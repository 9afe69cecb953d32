#!/bin/bash
# spirit.sh PORT [DIR]: a Spirit forum in Chinese: 130 topics in eight categories, some of several pages.
# Start: /    May be listed or not: ^/(category|search)/$
# Prints the real pages (home, categories, topics and the later pages of topics, from its database). It has no sitemap.
# Stop: kill -- -$(cat DIR/pid)
. "$(dirname "$0")/common.sh"
from_pypi 'django-spirit==0.14.3' 'setuptools<80'
PATH=$TOOLS/venv/bin:$PATH spirit startproject meydan --path . >&2
cat > settings.py <<P
from meydan.settings.base import *
SECRET_KEY = "loopback"; ALLOWED_HOSTS = ["127.0.0.1"]; LANGUAGE_CODE = "zh-hans"; ST_SITE_URL = "$ORIGIN/"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "$DIR/db", "OPTIONS": {"timeout": 60}}}
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
P
export DJANGO_SETTINGS_MODULE=settings
"$PYTHON" -m django spiritinstall > install.log
"$PYTHON" - > expected <<'P'
from datetime import timedelta
import django
django.setup()
from django.contrib.auth.models import User
from django.db import transaction
from djconfig import config, reload_maybe
from spirit.category.models import Category
from spirit.comment.models import Comment
from spirit.topic.models import Topic
from prose import Prose

prose = Prose("zh_CN")
pick = prose.random.choice
with transaction.atomic():
    users = [User.objects.create_user(f"{prose.fake.user_name()}{number}") for number in range(20)]
    categories = [Category.objects.create(title=name) for name in "自行车 路线 保养 二手 闲聊".split()]
    categories += [Category.objects.create(title=name, parent=categories[0]) for name in ("公路", "山地", "城市")]
    for when in prose.times(130):
        count = pick([1, 1, 1, 2, 2, 3, 3, 4, 5, 6, 8, 12, 21, 45])
        topic = Topic.objects.create(
            user=pick(users), category=pick(categories), title=prose.title(), date=when, comment_count=count,
            last_active=when + timedelta(hours=count),
        )
        for hour in range(count):
            said = prose.paragraphs(2)
            Comment.objects.create(
                topic=topic, user=pick(users) if hour else topic.user, date=when + timedelta(hours=hour),
                comment="\n\n".join(said), comment_html="".join(f"<p>{each}</p>" for each in said),
            )
    Category.objects.filter(is_private=False, topic=None).delete()
reload_maybe()
print("/", *(each.get_absolute_url() for each in Category.objects.filter(is_private=False)), sep="\n")
for topic in Topic.objects.all():
    print(topic.get_absolute_url())
    for page in range(2, (topic.comment_count - 1) // config.comments_per_page + 2):
        print(f"{topic.get_absolute_url()}?page={page}")
P
serve "$PYTHON" -m django runserver --noreload --insecure "127.0.0.1:$PORT"
