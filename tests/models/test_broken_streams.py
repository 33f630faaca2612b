"""On every provider's wire, a response that fails at any point gives way to the next model."""

import pytest

from tests.support.model_server import Call, ModelServer

WHOLE = "Your refund of 150 is on its way."
SAVE = Call("datastore_set", {"collection": "notes", "key": "refund", "value_json": "150"})


@pytest.fixture
async def shop(open_shop, provider):
    with ModelServer(otherwise="From the second.") as second:
        agent = {"model": [provider.model, second.setting], "data": {"write": ["notes"]}}
        async with open_shop(agent) as opened:
            yield opened


@pytest.mark.slow
@pytest.mark.parametrize("step", [WHOLE, [SAVE, SAVE]], ids=["text", "calls"])
async def test_a_stream_that_is_cut_after_any_event(shop, provider, monkeypatch, step):
    events, kept, cuts = provider.events, 0, []

    def cut(*arguments):
        whole = events(*arguments)
        ends = ("'finish_reason': '", "'finishReason'", "message_delta", "response.completed")
        cuts.append(next(n for n, each in enumerate(whole) if any(e in str(each) for e in ends)))
        return whole[:kept]

    monkeypatch.setattr(provider, "events", cut)
    while not cuts or kept <= cuts[-1]:
        provider.will(step)
        reply = await shop.chat("support", "Refund?", on_event=id)
        assert (reply.text, reply.tool_calls) == ("From the second.", []), kept
        kept += 1
    assert len(provider.requests) == kept > 1 and not provider.refusals
