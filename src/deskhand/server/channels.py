"""The routes of every listed channel."""

from collections.abc import Iterator

from fastapi import APIRouter

from deskhand.http.bodies import ERRORS
from deskhand.project import Project
from deskhand.server.callers import STAFF
from deskhand.server.routing import api_router


def routers(project: Project) -> Iterator[APIRouter]:
    for name, channel in project.messaging.channels.items():
        public = APIRouter(tags=[name.capitalize()], responses=ERRORS)
        staff = api_router(project, STAFF, tag=name.capitalize())
        channel.add_routes(public, staff)
        yield from (public, staff)
