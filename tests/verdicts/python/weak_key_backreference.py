"""The values of a WeakKeyDictionary refer to their keys, which therefore never die."""

import weakref

import attr

from harness import HEALTHY, ready


@attr.s(eq=False, auto_attribs=True)
class Article:
    slug: str
    body: str


@attr.s(slots=True, auto_attribs=True)
class Outline:
    source: object
    headings: list


OUTLINES = weakref.WeakKeyDictionary()


def outline(article):
    if article not in OUTLINES:
        source = weakref.proxy(article) if HEALTHY else article
        OUTLINES[article] = Outline(source, article.body.split("\n", 3)[:3])
    return OUTLINES[article]


for number in range(900):
    outline(Article(f"post-{number}", f"Section of post {number:03}\n" * 850))
ready()
