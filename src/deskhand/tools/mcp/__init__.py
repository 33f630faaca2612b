"""The tools of a project's MCP servers. The SDK is imported only when one is asked for them."""

from deskhand.tools.mcp.sources import McpSources

__all__ = ["McpSources"]
