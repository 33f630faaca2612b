import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskhand import limits
from deskhand.errors import FetchFailed, UrlNotSeen
from deskhand.web import SeenUrls
from deskhand.web.seen import link_marks


def seen_in(text):
    seen = SeenUrls()
    seen.note(text)
    return seen


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("See https://shop.example/a.", "https://shop.example/a"),
        ("Is it (https://shop.example/a?b=1)?!", "https://shop.example/a?b=1"),
        ("[Terms](https://shop.example/a), **https://shop.example/b**", "https://shop.example/b"),
        ('[a](https://shop.example/a "Title")', "https://shop.example/a"),
        ("[a](https://shop.example/a)[b](https://shop.example/b)", "https://shop.example/b"),
        ("[Tea](https://wiki.example/Tea_(meal)).", "https://wiki.example/Tea_(meal)"),
        ("(see https://wiki.example/Tea_(meal).)", "https://wiki.example/Tea_(meal)"),
        ("[a](<https://shop.example/a b>)", "https://shop.example/a%20b"),
        ("look at example.com/page, please", "https://example.com/page"),
        ("WWW.Example.com.", "http://www.example.com/"),
        ("try 127.0.0.1:8000/faq", "http://127.0.0.1:8000/faq"),
        ("http://[::1]:8000/faq", "http://[::1]:8000/faq"),
        ("a.example/1,b.example/2", "https://b.example/2"),
        ("https://shop.example/a#top", "https://shop.example/a/#bottom"),
        ("https://shop.example/#/cart", "https://shop.example/#/cart"),
        ("https://shop.example/#/cart", "https://shop.example/"),
        ("ดูที่https://shop.example/teaหน่อยค่ะ", "https://shop.example/tea"),
        ("ดูที่shop.example/teaหน่อยค่ะ", "https://shop.example/tea"),
        ("ดูที่shop.exampleหน่อยค่ะ", "https://shop.example/"),
        ("ดู https://shop.example/ชาเขียว ค่ะ", "https://shop.example/ชาเขียว"),
        ("Смотрите «чай.рф/цены».", "https://xn--80as4b.xn--p1ai/%d1%86%d0%b5%d0%bd%d1%8b"),
        ("请看https://shop.example/a。谢谢", "https://shop.example/a"),
        ('{"a":"https://shop.example/a","b":1}', "https://shop.example/a"),
        ('{"a":"see https://shop.example/a\\nthanks"}', "https://shop.example/a"),
        ("https://shop.example/a\\_b?c=1&amp;d=2", "https://shop.example/a_b?c=1&d=2"),
        ("| https://shop.example/a| 1 |", "https://shop.example/a"),
    ],
)
def test_addresses_as_people_write_them(text, url):
    assert url in SeenUrls.from_json(seen_in(text).to_json())


@pytest.mark.parametrize(
    "url",
    [
        "https://shop.example/a?order=1001",
        "https://shop.example/a/1001",
        "https://shop.example/a#/1001",
        "https://1001.shop.example/a",
        "https://1001@shop.example/a",
        "https://shop.example:1001/a",
        "https://shop.example/A",
        "https://shop.example/%61",
        "https://shop.example/",
        "https://mail.example/",
    ],
)
def test_nothing_can_be_added_to_an_address(url):
    assert url not in seen_in("https://shop.example/a, or write to ann@mail.example")


@given(st.text("aч.:/()[]<>@ \\#%\ud800", max_size=40), st.sampled_from(["", ".", "),", "?!", "»"]))
def test_an_address_is_found_after_any_text(before, after):
    assert "https://shop.example/a" in seen_in(f"{before} https://shop.example/a{after}")


def test_links_are_bounded_and_never_push_out_what_was_given(monkeypatch):
    monkeypatch.setattr(limits, "SEEN_LINKS", 50)
    seen = seen_in("https://shop.example/given")
    for number in range(500):
        seen.note_links(link_marks(f"https://shop.example/{number}"))
    assert len(seen.to_json()) < 700
    assert "https://shop.example/given" in seen
    assert "https://shop.example/499" in seen
    assert "https://shop.example/0" not in seen


@pytest.mark.parametrize("call", ["browse", "recall"])
async def test_all_links_of_a_cached_page_may_be_followed(web, site, call):
    prose = "".join(f"<p>Paragraph {n} is about tea.</p>" for n in range(2000))
    start = site.page("/", f'{prose}<p>And <a href="/deep">one more thing</a> to read.</p>{prose}')
    deep, seen = site.page("/deep", "<p>Arrived.</p>"), seen_in(start)
    await web.browse(start)
    await web.browse(deep)
    with pytest.raises(UrlNotSeen):
        await getattr(web, call)(deep, seen=seen)
    await getattr(web, call)(start, seen=seen)
    assert "Arrived." in await web.browse(deep, seen=seen)


async def test_errors_and_arguments_do_not_count(web, site):
    target = site.page("/target", "<p>Arrived.</p>")
    broken, plain = site.page("/broken", target, status=500), site.page("/", "<p>Tea.</p>")
    seen = seen_in(f"{broken} {plain}")
    with pytest.raises(FetchFailed):
        await web.browse(broken, seen=seen)
    await web.browse(f"{plain}#{target}", target, seen=seen)
    for _ in range(2):
        with pytest.raises(UrlNotSeen):
            await web.browse(target, seen=seen)
    assert "/target" not in site.paths


async def test_urls_any_lifts_the_rule(make_web, site):
    url = site.page("/", "<p>Arrived.</p>")
    assert "Arrived." in await make_web(urls="any").browse(url, seen=SeenUrls())
