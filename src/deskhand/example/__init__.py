"""The example tea shop: a project folder, its first records and its web site."""

from deskhand.example.folder import is_example, lay_out, stock
from deskhand.example.website import serve_site, shop_variables

__all__ = ["is_example", "lay_out", "serve_site", "shop_variables", "stock"]
