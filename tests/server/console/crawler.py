"""A crawler that finds the console's controls in Chromium, and presses each kind once."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import count
from urllib.parse import parse_qs, urlsplit

from deskhand.server.console.views import ALL_PAGES

ROUTES = [(method, path) for pages in ALL_PAGES for method, path, _, _ in pages.views]
WIDE, NARROW = 1280, 400

# The links in a chart are also in the table beside it.
_CONTROLS = (
    "a[href]:not(svg *), button, summary, select, [type=checkbox], [type=radio], [type=file]"
)
# Other controls may be on the pages of the file that these take away.
_MOVES_A_FILE = ("{file}/rename", "{file}/remove")
_DESCRIBE = """all => all.map((each) => {
  const submits = each.type === "submit" && each.form;
  const marks = each.getAttributeNames().filter((name) => name.startsWith("data-"));
  return {
    usable: each.checkVisibility() && !each.matches(":disabled, dialog *"),
    inLayout: !each.closest("main"),
    tag: each.tagName,
    name: each.name || marks.join() || (each.matches("summary") ? each.parentNode.className : ""),
    to: each.href || (submits ? each.form.action : ""),
    submits: submits ? each.form.method : "",
    danger: each.matches(".danger"),
  };
})"""
_EMPTY_REQUIRED_FIELDS = """button => [...button.form.elements].filter(
  (field) => field.required && !field.value && field.checkVisibility()
)"""


@cache
def route_of(url):
    path = urlsplit(url).path
    matching = (each for _, each in ROUTES if re.fullmatch(re.sub(r"{\w+}", "[^/]+", each), path))
    return min(matching, key=lambda each: each.count("{"), default=path)


@dataclass(frozen=True)
class Control:
    """A kind of control. The same button in each row of a table is one kind."""

    page: str
    tag: str
    name: str
    to: str
    submits: str
    danger: bool


@dataclass(frozen=True)
class Place:
    """An address, and what must be pressed there to bring a control into view."""

    url: str
    width: int = WIDE
    presses: tuple[Control, ...] = ()


class Crawler:
    def __init__(self, page, answers, upload):
        """`answers` fills required fields by their names, and `upload` goes into file fields."""
        self.page, self._answers, self._upload = page, answers, upload
        self.pressed = set()
        self.served = set()
        self._places = defaultdict(list)
        self._links, self._seen_links, self._visits = [], set(), Counter()
        self._requests, self._in_flight, self._faults = [], set(), []
        self._numbers = count()
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("pageerror", lambda error: self._faults.append(error))
        page.on("request", self._sent)
        page.on("response", self._answered)
        for end in ("requestfinished", "requestfailed"):
            page.on(end, lambda request: self._in_flight.discard(request))
        # Every page polls, and a request that its page has left behind may never be said to end.
        page.on("domcontentloaded", lambda _: self._in_flight.clear())

    def _sent(self, request):
        if "/static/" not in request.url:
            self._requests.append(request)
            self._in_flight.add(request)

    def _answered(self, response):
        if response.status >= 500:
            self._faults.append(f"{response.status} from {response.url}")
        elif response.status < 400:
            self.served.add((response.request.method, route_of(response.url)))

    def crawl(self, url):
        self._look(Place(url))
        while self._links or self._places.keys() - self.pressed:
            if self._links:
                self._visit(self._links.pop(0))
            else:
                self._press_somewhere(self._next_control())

    def _next_control(self):
        """Leave for last what removes things, and begin that with what was found deepest."""
        left = [each for each in self._places if each not in self.pressed]
        return min(
            reversed(left),
            key=lambda each: (
                each.to.endswith("sign-out"),
                each.submits == "post" and each.to.endswith(_MOVES_A_FILE),
                each.danger,
                each.submits == "post",
            ),
        )

    def _visit(self, url):
        """Open several pages of each route, since a run's buttons depend on its state."""
        query = frozenset(parse_qs(urlsplit(url).query))
        self._visits[shape := (route_of(url), query)] += 1
        if self._visits[shape] > (1 if query else 12):
            return
        if "html" in self.page.request.get(url).headers["content-type"]:
            self._look(Place(url))
            if len(self._visits) == 1:
                self._look(Place(url, NARROW))

    def _look(self, place):
        self._open(place)
        self._note(place)

    def _open(self, place):
        if self.page.viewport_size["width"] != place.width:
            self.page.set_viewport_size({"width": place.width, "height": 900})
        self.page.goto(place.url)
        self._settle()
        return all(self._press(control) for control in place.presses)

    def _controls(self):
        """Yield each usable control of the page, with its position and its address."""
        for index, each in enumerate(self.page.locator(_CONTROLS).evaluate_all(_DESCRIBE)):
            if each["usable"]:
                page = "layout" if each["inLayout"] else route_of(self.page.url)
                to = "#" if each["tag"] == "A" and "#" in each["to"] else route_of(each["to"])
                kind = Control(page, each["tag"], each["name"], to, each["submits"], each["danger"])
                yield kind, index, each["to"]

    def _note(self, place):
        ids = Counter(self.page.locator("[id]").evaluate_all("all => all.map(each => each.id)"))
        assert [id for id, times in ids.items() if times > 1] == [], self.page.url
        for control, _, url in self._controls():
            is_link = control.tag == "A" and control.to != "#"
            if is_link and urlsplit(url).netloc != urlsplit(self.page.url).netloc:
                continue
            if place not in self._places[control]:
                self._places[control].append(place)
            if is_link and url not in self._seen_links:
                self._seen_links.add(url)
                self._links.append(url)

    def _press_somewhere(self, control):
        for place in self._places[control]:
            if self._open(place):
                before = len(self._requests)
                if self._press(control):
                    break
        else:
            raise AssertionError(f"{control} went before it could be pressed. Seed more for it.")
        self.pressed.add(control)
        loads = [each for each in self._requests[before:] if each.is_navigation_request()]
        if loads and loads[-1].method == "GET":
            self._note(Place(self.page.url))
        else:
            self._note(Place(place.url, place.width, (*place.presses, control)))

    def _press(self, control):
        """Press a control as a person would. Return False if the page does not have it."""
        index = next((index for kind, index, _ in self._controls() if kind == control), None)
        if index is None:
            return False
        element = self.page.locator(_CONTROLS).nth(index).element_handle()
        if control.submits:
            self._submit(element, control)
        elif control.tag == "SELECT":
            element.select_option(index=element.evaluate("each => each.length - 1"))
        elif element.get_attribute("type") == "file":
            element.set_input_files(self._upload)
        elif control.to == "#" or control.tag == "INPUT":
            # A skip link shows only with the focus, and a checkbox may lie under its label.
            element.press("Enter" if control.to else "Space")
        else:
            element.click()
        self._settle()
        return True

    def _submit(self, button, control):
        for field in button.evaluate_handle(_EMPTY_REQUIRED_FIELDS).get_properties().values():
            field = field.as_element()
            if field.evaluate("each => each.tagName") == "SELECT":
                field.select_option(index=1)
            else:
                name = field.get_attribute("autocomplete"), field.get_attribute("name")
                known = [self._answers[each] for each in name if each in self._answers]
                field.fill(known[0] if known else f"sample{next(self._numbers)}")
        asks_first = button.evaluate("each => 'confirm' in each.form.dataset")
        # A button that sends nothing fails the test here.
        with self.page.expect_response(lambda answer: route_of(answer.url) == control.to):
            button.click()
            if asks_first:
                self.page.locator("dialog[open] [value=yes]").click()

    def _settle(self):
        while True:
            self.page.wait_for_timeout(30)
            assert self._faults == [], self.page.url
            self.page.wait_for_load_state()
            if not self._in_flight and not self.page.locator("form[aria-busy]").count():
                return
