"""The site widget as a `Channel`. Its pages come for our messages, so none is pushed to them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from deskhand.channels.channel import Channel
from deskhand.channels.widget.settings import WidgetSettings
from deskhand.channels.widget.visitors import CUSTOMER_PREFIX, Visitor
from deskhand.conversations.conversation import Thread
from deskhand.conversations.delivery import Delivery
from deskhand.errors import DeliveryFailed
from deskhand.i18n import N_

if TYPE_CHECKING:
    from fastapi import APIRouter


class Widget(Channel[WidgetSettings]):
    name = "widget"
    customer_prefix = CUSTOMER_PREFIX
    settings_type = WidgetSettings
    features = frozenset({"buttons"})
    how_to_connect = N_("Put this tag on each page of your site.")

    def entry_point(self, origin: str) -> str:
        return f'<script src="{origin}/widget.js" async></script>'

    async def thread_of(self, to: str, *, is_customer: bool) -> Thread:
        return Visitor(to).thread

    async def deliver(self, delivery: Delivery) -> None:
        raise DeliveryFailed("The widget has no addresses to deliver to.", final=True)

    def add_routes(self, public: APIRouter, staff: APIRouter) -> None:
        from deskhand.channels.widget.routes import add_routes

        add_routes(public, self)
