#!/bin/bash
# mezzanine.sh PORT [DIR]: Mezzanine in Spanish: 110 blog posts with categories, keywords and comments, a tree of 30
# pages, a contact form, and visitors' accounts.
# Start: /    May be listed or not: ^/blog/(tag|author)/[^/]+/$|^/blog/archive/\d+/(\d+/)?$
# Prints the real pages (home, pages, posts and categories, from its database). Stop: kill -- -$(cat DIR/pid)
. "$(dirname "$0")/common.sh"
from_pypi 'mezzanine==6.1.1' 'django<5' 'setuptools<80'
"$TOOLS/venv/bin/mezzanine-project" revista . >&2
sed -i 's/# *\("mezzanine.accounts"\)/\1/; s/^USE_I18N = False/USE_I18N = True/' revista/settings.py
cat >> revista/local_settings.py <<'P'
DEBUG = False; ALLOWED_HOSTS = ["127.0.0.1"]; LANGUAGE_CODE = "es"; LANGUAGES = [("es", "Español")]
SITE_TITLE = "La Acequia"; EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
DATABASES["default"]["OPTIONS"] = {"timeout": 60}
P
"$PYTHON" manage.py migrate --verbosity 0 >&2
DJANGO_SETTINGS_MODULE=revista.settings "$PYTHON" - "127.0.0.1:$PORT" > expected <<'P'
import sys, django
django.setup()
from django.contrib.auth.models import User
from django.contrib.sites.models import Site
from django.db import transaction
from django.urls import reverse
from mezzanine.blog.models import BlogCategory, BlogPost
from mezzanine.forms.models import Form
from mezzanine.generic.models import Keyword, ThreadedComment
from mezzanine.pages.models import Page, RichTextPage
from prose import Prose

prose = Prose("es_ES")
pick = prose.random.choice

def html():
    return "".join(f"<p>{each}</p>" for each in prose.paragraphs())

with transaction.atomic():
    Site.objects.update_or_create(pk=1, defaults={"domain": sys.argv[1]})
    authors = [User.objects.create(username=prose.fake.user_name()) for _ in range(3)]
    categories = [BlogCategory.objects.create(title=name) for name in "Huerta Riego Recetas Fiestas Rutas".split()]
    keywords = [Keyword.objects.create(title=word) for word in prose.fake.words(14, unique=True)]
    RichTextPage.objects.create(title="Blog", slug="blog")
    for name in "Asociación", "Talleres", "Guías":
        parent = RichTextPage.objects.create(title=name, content=html())
        for _ in range(9):
            RichTextPage.objects.create(title=prose.title(3), content=html(), parent=parent)
    form = Form.objects.create(title="Contacto", content=prose.line(), response=prose.line())
    for label, kind in ("Nombre", 1), ("Correo", 3), ("Mensaje", 2):
        form.fields.create(label=label, field_type=kind)
    for when in prose.times(110):
        post = BlogPost.objects.create(title=prose.title(), content=html(), user=pick(authors), publish_date=when)
        post.categories.add(pick(categories))
        for keyword in prose.random.sample(keywords, 2):
            post.keywords.create(keyword=keyword)
        for _ in range(pick([0, 0, 1, 3])):
            ThreadedComment.objects.create(
                content_object=post, user_name=prose.fake.user_name(), comment=prose.text(1), submit_date=when
            )
        BlogPost.objects.filter(pk=post.pk).update(created=when, updated=when)
print("/", *(each.get_absolute_url() for each in [*Page.objects.all(), *BlogPost.objects.all()]), sep="\n")
print(*(reverse("blog_post_list_category", args=[each.slug]) for each in BlogCategory.objects.all()), sep="\n")
P
serve "$PYTHON" manage.py runserver --noreload --insecure "127.0.0.1:$PORT"
