"""Stand-ins for providers, at the wire. Each refuses what the real one is known to refuse.

Their rules come from the providers' documentation, their clients' source and errors that their
users have reported. None was recorded from a real service.
"""

import pytest

from tests.support.providers.anthropic import Anthropic
from tests.support.providers.chat import DeepSeek, OpenAIChat, Vllm
from tests.support.providers.gemini import Gemini
from tests.support.providers.responses import OpenAIResponses

STAND_INS = [Anthropic, OpenAIChat, OpenAIResponses, Gemini, DeepSeek, Vllm]


def only(*kinds):
    """Narrow a test's `provider` fixture to these stand-ins."""
    return pytest.mark.parametrize("provider", kinds, indirect=True)
