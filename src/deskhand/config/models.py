"""The forms that a `model:` setting takes, and `model_settings:`."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Discriminator, Field, JsonValue, Tag

from deskhand.config.base import Section
from deskhand.errors import suggestion

# Pydantic AI spells each as PROVIDER_NAME, and a test holds this list to it. Those that keep the
# conversation at the provider or run its own tools are left out.
_NAMES_OF_PROVIDER = {
    "anthropic": """betas cache cache_instructions cache_messages cache_tool_definitions effort
        inference_geo metadata service_tier speed task_budget thinking thinking_display""",
    "bedrock": """additional_model_requests_fields cache_instructions cache_messages
        cache_tool_definitions guardrail_config inference_profile performance_configuration
        request_metadata service_tier thinking_display""",
    "cerebras": "clear_thinking disable_reasoning",
    "google": """cloud_service_tier interactions_generation_config interactions_safety_settings
        interactions_service_tier interactions_thinking_level labels model_armor_config
        safety_settings thinking_config""",
    "groq": "reasoning_effort reasoning_format service_tier",
    "mistral": "prompt_cache_key",
    "openai": """cache_instructions continuous_usage_stats moderation prompt_cache_key
        prompt_cache_options prompt_cache_retention reasoning_context reasoning_effort
        reasoning_mode reasoning_summary safety_identifier send_reasoning_ids service_tier store
        text_verbosity truncation user""",
    "openrouter": """cache_instructions cache_messages cache_tool_definitions models preset provider
        reasoning transforms usage""",
    "snowflake": "reasoning",
    "xai": "include_encrypted_content reasoning_effort store_messages user",
    "zai": "clear_thinking",
}
PROVIDER_SETTINGS = frozenset(
    f"{provider}_{name}" for provider, names in _NAMES_OF_PROVIDER.items() for name in names.split()
)


class ModelServer(Section):
    """Any server that speaks OpenAI Chat Completions."""

    name: str
    """The model's name on that server."""
    base_url: str
    """The address of a server that speaks OpenAI Chat Completions."""
    api_key: str | None = Field(default=None, repr=False)
    """Its key. Write ${NAME}."""


def _form(given: Any) -> str:
    if isinstance(given, list):
        return "<list>"
    return "<mapping>" if isinstance(given, dict | ModelServer) else "<text>"


_Name = Annotated[str, Tag("<text>")]
_Server = Annotated[ModelServer, Tag("<mapping>")]
OneModel = Annotated[_Name | _Server, Discriminator(_form)]
_Fallbacks = Annotated[list[OneModel], Field(min_length=1), Tag("<list>")]
ModelSetting = Annotated[_Name | _Server | _Fallbacks, Discriminator(_form)]


def _provider_setting(key: str) -> str:
    if key in PROVIDER_SETTINGS:
        return key
    advice = suggestion(key, [*RequestSettings.spelled_keys(), *PROVIDER_SETTINGS])
    if not advice.endswith("?"):
        advice = "Put a field that only your server knows under 'extra_body'."
    raise ValueError(f"There is no such setting. {advice}")


class RequestSettings(Section):
    """These go with each request to a model. A provider's own stand beside the common ones."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[Annotated[str, AfterValidator(_provider_setting)], JsonValue]

    temperature: float | None = Field(default=None, ge=0, le=2, strict=True)
    """Higher values make replies more varied."""
    max_tokens: int | None = Field(default=None, ge=1, strict=True)
    """The most tokens in one response."""
    thinking: Literal[True, False, "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    """Whether the model reasons first, or how hard."""
    cache: Literal[True, False, "5m", "30m", "1h", "12h"] | None = None
    """Whether the provider caches prompts, or for how long."""
    top_p: float | None = Field(default=None, ge=0, le=1, strict=True)
    """Only the likeliest tokens, up to this share, are chosen from."""
    top_k: int | None = Field(default=None, strict=True)
    """Only this many of the likeliest tokens are chosen from."""
    seed: int | None = Field(default=None, strict=True)
    """Makes sampling repeatable, where the provider can."""
    presence_penalty: float | None = Field(default=None, strict=True)
    """Discourages tokens that have appeared."""
    frequency_penalty: float | None = Field(default=None, strict=True)
    """Discourages tokens by how often they have appeared."""
    stop_sequences: list[str] | None = None
    """A response ends at any of these."""
    parallel_tool_calls: bool | None = None
    """Whether one response may call several tools."""
    service_tier: Literal["auto", "default", "flex", "priority"] | None = None
    """The provider's tier of price and speed."""
    extra_headers: dict[str, str] | None = Field(default=None, repr=False)
    """These are added to each request."""
    extra_body: dict[str, JsonValue] | None = Field(default=None, repr=False)
    """These fields are added to each request's body."""

    @classmethod
    def with_short_forms(cls, schema: dict[str, Any]) -> dict[str, Any]:
        own = {"description": "Only the provider that this begins with is sent it."}
        properties = schema["properties"] | dict.fromkeys(sorted(PROVIDER_SETTINGS), own)
        return {"type": "object", "properties": properties, "additionalProperties": False}
