"""Text agents that work with a business's own records and read the web."""

import os

# Nothing phones home. These must be set before the libraries that read them are imported.
os.environ.setdefault("PYDANTIC_AI_NO_BANNER", "1")
os.environ.setdefault("PYDANTIC_AI_NO_VERSION_CHECK", "1")
os.environ.setdefault("FASTMCP_CHECK_FOR_UPDATES", "off")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
