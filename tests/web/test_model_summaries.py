from deskhand import Project
from tests.support.projects import write_project


async def test_a_model_writes_each_summary_once_and_an_extract_stands_in(tmp_path, model, site):
    url = site.page("/", "<p>Sencha costs 12 dollars.</p>" + "<p>Filler text.</p>" * 3000)
    settings = {"name": "shop", "web": {"summarizer": model.setting}}
    model.will("Twelve dollars.", "Far too long. " * 200, 500)
    folder = write_project(tmp_path, {"deskhand.yaml": settings})
    async with Project.open(folder, env={"DESKHAND_ALLOW_HOSTS": site.host}) as shop:
        web = await shop.web()
        queries = ["sencha price", "sencha price", "all", "sencha"]
        first, again, long, fallback = [await web.browse(url, query) for query in queries]
    assert first == again == f"[web:{url}] Twelve dollars."
    assert len(long) <= len(f"[web:{url}] ") + 800
    assert "Sencha costs 12 dollars." in fallback
    assert (len(model.requests), len(site.requests)) == (3, 1)
    [prompt] = model.texts("user", 0)
    assert "Sencha costs 12" in prompt
    assert len(prompt) < 20_100
    assert model.tool_names(0) == []
