"""The two other servers of the benchmark: a bare FastAPI route, and a slow scripted model."""

import asyncio
import json

from fastapi import FastAPI, Request

MODEL_SECONDS = 5
ORDER = {"status": "shipped", "items": "Sencha, 100 g", "note": "x" * 240}

bare = FastAPI()
model = FastAPI()


@bare.get("/{collection}/{key}")
async def record(collection: str, key: str):
    return {"value": ORDER}


@model.post("/v1/chat/completions")
async def complete(request: Request):
    asked = await request.json()
    await asyncio.sleep(MODEL_SECONDS)
    message, finish = {"role": "assistant", "content": "It has been shipped."}, "stop"
    if asked["messages"][-1]["role"] != "tool":
        arguments = json.dumps({"collection": "orders", "key": "1001"})
        function = {"name": "datastore_get", "arguments": arguments}
        calls = [{"id": "call", "type": "function", "function": function}]
        message, finish = {"role": "assistant", "tool_calls": calls}, "tool_calls"
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}
