"""Language codes as Google accepts them: ISO 639-1, ISO 15924 and ISO 3166-1 alpha-2.

For hreflang, "en", "en-GB" and "zh-Hant-TW" are valid, and "en-UK" and "es-419" are not. A news sitemap takes the
language alone, except for zh-cn and zh-tw.
"""

import re

_LANGUAGE_CODES = """
aa ab ae af ak am an ar as av ay az ba be bg bh bi bm bn bo br bs ca ce ch co cr cs cu cv cy da de dv dz ee el en eo es
et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz ia id ie ig ii ik io is it iu iw ja jv ka kg ki
kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo lt lu lv mg mh mi mk ml mn mr ms mt my na nb nd ne ng nl nn no nr
nv ny oc oj om or os pa pi pl ps pt qu rm rn ro ru rw sa sc sd se sg si sk sl sm sn so sq sr ss st su sv sw ta te tg th
ti tk tl tn to tr ts tt tw ty ug uk ur uz ve vi vo wa wo xh yi yo za zh zu
"""
_REGION_CODES = """
ad ae af ag ai al am ao aq ar as at au aw ax az ba bb bd be bf bg bh bi bj bl bm bn bo bq br bs bt bv bw by bz ca cc cd
cf cg ch ci ck cl cm cn co cr cu cv cw cx cy cz de dj dk dm do dz ec ee eg eh er es et fi fj fk fm fo fr ga gb gd ge gf
gg gh gi gl gm gn gp gq gr gs gt gu gw gy hk hm hn hr ht hu id ie il im in io iq ir is it je jm jo jp ke kg kh ki km kn
kp kr kw ky kz la lb lc li lk lr ls lt lu lv ly ma mc md me mf mg mh mk ml mm mn mo mp mq mr ms mt mu mv mw mx my mz na
nc ne nf ng ni nl no np nr nu nz om pa pe pf pg ph pk pl pm pn pr ps pt pw py qa re ro rs ru rw sa sb sc sd se sg sh si
sj sk sl sm sn so sr ss st sv sx sy sz tc td tf tg th tj tk tl tm tn to tr tt tv tw tz ua ug um us uy uz va vc ve vg vi
vn vu wf ws ye yt za zm zw
"""
_LANGUAGES = frozenset(_LANGUAGE_CODES.split())
_REGIONS = frozenset(_REGION_CODES.split())
_TAG = re.compile(r"([a-z]{2})(?:-[a-z]{4})?(?:-([a-z]{2}))?")  # language, script, region
_NEWS = re.compile(r"zh-cn|zh-tw|[a-z]{2,3}")


def is_language(code: str) -> bool:
    tag = _TAG.fullmatch(code.lower())
    return tag is not None and tag[1] in _LANGUAGES and (tag[2] is None or tag[2] in _REGIONS)


def is_hreflang(code: str) -> bool:
    return code.lower() == "x-default" or is_language(code)


def is_news_language(code: str) -> bool:
    return bool(_NEWS.fullmatch(code))


def news_language(tag: str) -> str:
    """The code that a news sitemap takes for a page's language tag, or nothing."""
    language, *rest = tag.strip().lower().replace("_", "-").split("-")
    if language == "zh":
        return "zh-tw" if "hans" not in rest and {"hant", "tw", "hk", "mo"} & set(rest) else "zh-cn"
    return language if is_news_language(language) else ""
