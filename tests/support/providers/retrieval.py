"""Stands in for OpenAI's embeddings and Cohere's rerank. It knows a few topics by their words."""

import base64
import json
import re
import struct

from tests.support.site import Reply, Site

TOPICS = [
    {"returned", "refund", "возврат"},
    {"parcel", "shipping", "доставка"},
    {"earns", "salary"},
]
KEY = "retrieval-key"


def topics_of(text):
    words = set(re.findall(r"\w+", text.lower()))
    return [float(bool(words & topic)) for topic in TOPICS]


class RetrievalServer(Site):
    def __init__(self):
        super().__init__()
        self.embedded = []
        self.status = 200
        self.longest_text = 8000
        self.common = [1.0]
        """Every vector ends with this, so unrelated texts are alike, as they are to real models."""
        self.score = lambda query, text: 0.9 if topics_of(query) == topics_of(text) else 0.0001

    def setting(self, name):
        return {"name": name, "base_url": f"{self.origin}/v1", "api_key": KEY}

    def answer(self, request):
        route = {"/v1/embeddings": self._embed, "/v1/rerank": self._rerank}.get(request.path)
        if self.status != 200 or not route:
            return _refusal(self.status if route else 404)
        if request.headers.get("Authorization") != f"Bearer {KEY}":
            return _refusal(401)
        answer = route(json.loads(request.body))
        return Reply(json.dumps(answer), 200, "application/json") if answer else _refusal(400)

    def _embed(self, body):
        texts = body["input"]
        known = {"model", "input", "encoding_format", "dimensions", "user"}
        if not (body["model"] and set(body) <= known and 0 < len(texts) <= 32 and all(texts)):
            return None
        if any(len(text) > self.longest_text for text in texts):
            return None
        self.embedded += texts
        vectors = [topics_of(text) + self.common for text in texts]
        if body.get("encoding_format") == "base64":
            vectors = [base64.b64encode(struct.pack(f"<{len(v)}f", *v)).decode() for v in vectors]
        data = [{"object": "embedding", "index": n, "embedding": v} for n, v in enumerate(vectors)]
        usage = {"prompt_tokens": len(texts), "total_tokens": len(texts)}
        return {"object": "list", "model": body["model"], "data": data, "usage": usage}

    def _rerank(self, body):
        texts, known = body["documents"], {"model", "query", "documents", "top_n"}
        if not (body["model"] and set(body) <= known and body["query"] and texts and all(texts)):
            return None
        scores = [self.score(body["query"], text) for text in texts]
        results = [{"index": n, "relevance_score": score} for n, score in enumerate(scores)]
        return {"results": sorted(results, key=lambda result: -result["relevance_score"])}


def _refusal(status):
    return Reply(json.dumps({"error": {"message": "Refused."}}), status, "application/json")
