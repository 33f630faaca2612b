"""Another program's HTTP API on loopback. It answers with what it was sent."""

import json

from tests.support.site import Reply, Site


class Service(Site):
    def __init__(self):
        super().__init__()
        self.statuses = []

    def answer(self, request):
        echo = {"headers": dict(request.headers), "json": json.loads(request.body or "null")}
        status = self.statuses.pop(0) if self.statuses else 200
        return Reply(json.dumps(echo), status, "application/json")
