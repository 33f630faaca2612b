"""Find a page's title, its frame and the part where its text is densest."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate

from deskhand.documents.html.marks import Mark
from deskhand.documents.html.outline import Outline, PagePart
from deskhand.documents.html.tree import Element

FRAME = Mark.FRAME | Mark.NAMED_FRAME
FURNITURE = FRAME | Mark.ASIDE | Mark.NAMED_ASIDE | Mark.NAMED_LINKS | Mark.NAMED_COMMENTS
FURNITURE |= Mark.COPY

# Whatever it is called, a part with this share of the page's prose is not furniture.
_FRAME_SHARE = 0.7
_ASIDE_SHARE = 0.5
_NAVIGATION_LINK_SHARE = 0.3
_NOTE_CHARS = 400
_COPY_CHARS = 200
_LONGEST_COPY_CHARS = 20_000
_THREAD_OPENING_CHARS = 1500
_RATING_CHARS = 60
_OFFER_BLOCKS = 25
_OFFER_CHARS = 120
_TITLE_CHARS = 300
_SHORTEST_HEADLINE_CHARS = 20
_ECHO_SHARE = 0.4
_LANDMARK_BONUS = 1.15
_TITLE_BONUS = 1.05
_NOT_WORDS = re.compile(r"\W+")


@dataclass(frozen=True)
class Head:
    """Holds what the page says of itself outside its body."""

    title: str = ""
    kind: str = ""
    """This is the page's Open Graph type."""
    is_thread: bool = False
    is_product: bool = False


class Layout:
    def __init__(self, body: Element, head: Head) -> None:
        outline = Outline(body)
        self.head, self.root, self.parts = head, outline.root, outline.parts
        self.body, self.blocks = body, outline.blocks
        self.title = self._title()
        self._mark_copies()
        self._settle_marks()
        self._promote_comments()
        self.prose_before = [0.0]
        """This gives, for each block, the prose before it that is not furniture."""
        for block in self.blocks:
            prose = 0 if block.marks & FURNITURE else block.prose
            self.prose_before.append(self.prose_before[-1] + prose)
        self.links_before = [0, *accumulate([block.link_chars for block in self.blocks])]
        """This gives, for each block, the linked text before it."""
        self.densest = self._densest()
        self.offer = self._offer()

    def release(self) -> None:
        """Undo the parts' cycles, so that the page is freed with no garbage collection."""
        for part in self.parts:
            part.parent = part.card = None

    def chars_before(self, kept: set[PagePart]) -> list[int]:
        """Return, for each block, how much kept text stands before it."""
        return [0, *accumulate([block.chars * (block in kept) for block in self.blocks])]

    def prose_in(self, part: PagePart) -> float:
        return self.prose_before[part.end] - self.prose_before[part.start]

    def _title(self) -> PagePart | None:
        """Find the line that the page's title repeats, or else the first top heading."""
        named = letters(self.head.title)

        def merit(block: PagePart) -> float:
            text = letters(block.text)
            echo = len(text) / len(named) if text and text in named else 0
            is_top = block.element.tag == "h1"
            if not is_top and echo < _ECHO_SHARE:
                return 0
            is_logo = block.link_chars and block.marks & FRAME
            return (is_top * (1 if echo else 0.5) + min(echo, 0.6)) * (0.2 if is_logo else 1)

        headings = [b for b in self.blocks if b.marks & Mark.HEADING and b.chars < _TITLE_CHARS]
        best = max(headings, key=merit, default=None)
        best = best if best and merit(best) > 0.35 else None
        # Older pages set their headline in a cell or in bold, and keep <h1> for the site's name.
        least = _SHORTEST_HEADLINE_CHARS
        if best and letters(best.text) in named and (best.chars > least or not best.link_chars):
            return best
        if best and not best.link_chars:
            least = max(least, 2 * best.chars)
        size = len(self.head.title)
        lines = (
            block
            for block in self.blocks
            if _ECHO_SHARE * size < len(block.text) <= size and block.chars > least
            if not block.link_chars and not block.marks & FURNITURE
        )
        return next((line for line in lines if merit(line)), best)

    def _settle_marks(self) -> None:
        """Take back the marks that a part's content belies, and hand the rest down."""
        mains = [part for part in self.parts if part.own_marks & Mark.MAIN][:1]
        anchors = [*mains, self.title] if self.title else mains
        for part in self.parts:
            if part.own_marks & FURNITURE:
                holds_anchor = any(part.holds(anchor) for anchor in anchors)
                part.own_marks &= ~(FURNITURE if holds_anchor else self._belied(part))
            outer = part.outer
            if part.parent is None:
                part.marks = part.own_marks
            else:
                part.marks = part.own_marks | outer.marks
                part.card = part.card or outer.card

    def _mark_copies(self) -> None:
        """Pages often hold a part twice, for narrow screens and for wide ones."""
        seen: dict[int, PagePart] = {}
        texts = [block.text for block in self.blocks]
        for part in self.parts:
            if part.children and _COPY_CHARS < part.chars < _LONGEST_COPY_CHARS:
                first = seen.setdefault(hash(tuple(texts[part.start : part.end])), part)
                is_quoted = (first.marks | part.marks) & (FURNITURE | Mark.QUOTE)
                if first is not part and not is_quoted and first.path != part.path:
                    part.own_marks |= Mark.COPY

    def _promote_comments(self) -> None:
        """With little prose beside them, comments are what the page is for."""
        prose: defaultdict[int, float] = defaultdict(float)
        for block in self.blocks:
            prose[block.marks & FURNITURE] += block.prose
        comments = prose[Mark.NAMED_COMMENTS]
        is_thread = self.head.is_thread or prose[0] < min(_THREAD_OPENING_CHARS, comments)
        if comments and is_thread and not self.head.is_product:
            for part in self.parts:
                if part.marks & Mark.NAMED_COMMENTS:
                    part.marks = part.marks & ~Mark.NAMED_COMMENTS | Mark.NAMED_POST

    def _belied(self, part: PagePart) -> int:
        share, belied = part.prose / (self.root.prose or 1), 0
        if share > _FRAME_SHARE:
            belied |= Mark.NAMED_FRAME | (Mark.FRAME if part.link_share < 0.5 else 0)
        if share > _ASIDE_SHARE:
            belied |= Mark.ASIDE | Mark.NAMED_ASIDE | Mark.NAMED_LINKS
        if part.link_share < _NAVIGATION_LINK_SHARE:
            belied |= Mark.NAMED_LINKS
            # Within an article, an aside is also a note, a warning or a credit.
            if part.chars < _NOTE_CHARS and part.outer.marks & (Mark.MAIN | Mark.ARTICLE):
                belied |= Mark.ASIDE
        if part.chars < _RATING_CHARS and any(map(str.isdigit, part.element.text())):
            belied |= Mark.NAMED_COMMENTS  # It is a rating or a count.
        return belied

    def _offer(self) -> PagePart | None:
        """Find the price that belongs to the title, on a page about one thing for sale."""
        if self.title is None:
            return None
        start = self.title.start
        after, before = self.blocks[start:][:_OFFER_BLOCKS], self.blocks[:start][-3:][::-1]
        for block in after + before:
            is_own = block.card is None or block.card.holds(self.title) or not block.card.link_chars
            if block.prices and block.chars < _OFFER_CHARS and is_own and not block.marks & FRAME:
                return block
        return None

    def _densest(self) -> PagePart:
        """Find the part that best balances holding all of the prose against holding nothing
        else."""
        chars_before = [0]
        for block in self.blocks:
            chars_before.append(chars_before[-1] + (0 if block.marks & FURNITURE else block.chars))

        def merit(part: PagePart) -> float:
            chars = chars_before[part.end] - chars_before[part.start]
            balance = self.prose_in(part) / (chars + self.prose_before[-1] + 1)
            balance *= _LANDMARK_BONUS if part.own_marks & (Mark.MAIN | Mark.ARTICLE) else 1
            return balance * (_TITLE_BONUS if self.title and part.holds(self.title) else 1)

        return max([part for part in self.parts if part.children], key=merit, default=self.root)


def letters(text: str) -> str:
    return _NOT_WORDS.sub("", text[:_TITLE_CHARS]).lower()
