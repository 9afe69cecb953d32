"""Content that React streams later in the same response is put in its place, as React's inline script would do.

    <main><!--$?--><template id="B:0"></template>Loading...<!--/$--></main>
    <div hidden id="S:0">The product</div>

becomes `<main>The product</main>`. A template `B:n` marks a boundary with a fallback up to its closing comment, and
`P:n` a place with none. Either is filled by the segment `S:n`. An app may put a prefix before all of these ids.
"""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

_PLACE = re.compile(r"(.*)([BP]):([0-9a-f]+)")
_MOST_PLACES = 1_000  # each costs a walk up the tree and over its fallback, so a page must not set the number


def place_streamed_content(tree: LexborHTMLParser, templates: list[LexborNode]) -> bool:
    """Whether any was found."""
    places = [(node, found) for node in templates if (found := _PLACE.fullmatch(node.attrs.sget("id")))]
    segments = {node.attrs.sget("id"): node for node in tree.css('[id*="S:"]')} if places else {}
    has_placed = False
    for template, found in places[:_MOST_PLACES]:
        segment = segments.pop(f"{found[1]}S:{found[3]}", None)
        if segment is None or _lies_in(template, segment):
            continue
        if found[2] == "B":
            _remove_fallback(template)
        for child in list(segment.iter(include_text=True)):
            template.insert_before(child, move=True)
        template.decompose(recursive=False)
        has_placed = True
    return has_placed


def _lies_in(node: LexborNode, outer: LexborNode) -> bool:
    above: LexborNode | None = node
    while above is not None and above.mem_id != outer.mem_id:
        above = above.parent
    return above is not None


def _remove_fallback(template: LexborNode) -> None:
    """A fallback may hold boundaries of its own."""
    open_boundaries = 1
    while (node := template.next) is not None:
        if node.is_comment_node:
            mark = node.comment_content or ""
            open_boundaries += mark.startswith("$") - (mark == "/$")
            if not open_boundaries:
                return
        node.decompose(recursive=False)
