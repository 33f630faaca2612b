import pytest

from deskhand.config.environment import Environment
from deskhand.config.web import WebSettings
from deskhand.errors import InvalidArguments, InvalidProject, UrlNotSeen
from deskhand.tools.web import web_tools
from deskhand.web import SeenUrls, Web


@pytest.fixture
def tools(database, site):
    def tools(seen=None, **variables):
        environment = Environment({"DESKHAND_ALLOW_HOSTS": site.host, **variables})
        return web_tools(Web(database, 1, WebSettings(readers=["direct"]), environment), seen)[:2]

    return tools


async def test_browse_then_recall_with_arguments_as_models_send_them(tools, site):
    browse, recall = tools(BROWSE_URL_MAX_CHARS="1000")
    assert (browse.name, recall.name) == ("browse_url", "recall_web")
    lines = "".join(f"Garden {n} grows tea.\n" for n in range(500))
    url = site.page("/", lines + "Fee: 7.5%", content_type="text/plain")
    summary = await browse.run({"url": url, "query": "fee", "refresh": "false"}, None)
    assert summary.startswith(f"[web:{url}] ")
    assert "Fee: 7.5%" in summary
    assert "sample" in await recall.run({"url": url, "query": None, "offset": None}, None)
    assert "Fee: 7.5%" in await recall.run({"url": url, "query": "fee", "offset": 0}, None)
    assert "next part begins" in await recall.run({"url": url, "offset": "0"}, None)
    with pytest.raises(InvalidArguments, match="offset"):
        await recall.run({"url": url, "offset": -1}, None)


async def test_both_tools_keep_to_the_conversation(tools, site):
    for tool in tools(SeenUrls()):
        with pytest.raises(UrlNotSeen):
            await tool.run({"url": site.url("/")}, None)


async def test_a_mistyped_limit_is_named(tools, site):
    browse, recall = tools(BROWSE_URL_MAX_CHARS="20k")
    await browse.run({"url": site.page("/", "<p>Tea.</p>")}, None)
    with pytest.raises(InvalidProject, match="BROWSE_URL_MAX_CHARS"):
        await recall.run({"url": site.url("/")}, None)
