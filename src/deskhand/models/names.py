"""The spelling of model names, checked without importing a provider."""

from deskhand.config.environment import VARIABLE
from deskhand.errors import suggestion

AUTO = "auto"
LOCAL = "local"

# Pydantic AI's providers of chat models. A test holds this list to the library.
PROVIDERS = frozenset(
    """
    alibaba anthropic azure azure-responses bedrock bedrock-mantle cerebras cloudflare cohere
    crusoe deepseek fireworks github github-copilot google google-cloud google-interactions groq
    heroku huggingface litellm meta mistral moonshotai nebius ollama openai openai-chat
    openai-chatgpt openai-codex openai-responses openrouter otari ovhcloud sambanova snowflake
    stav together vercel vllm xai zai
    """.split()  # noqa: SIM905
)
_ONLY_EMBEDDINGS = ("sentence-transformers", "voyageai")

# What `auto` takes for each key, first match first. These providers are always installed.
MODEL_FOR_KEY = {
    "ANTHROPIC_API_KEY": "anthropic:claude-sonnet-5-5",
    "OPENAI_API_KEY": "openai:gpt-6.1-terra",
    "GOOGLE_API_KEY": "google:gemini-3.8-flash",
    "GEMINI_API_KEY": "google:gemini-3.8-flash",
    "OPENROUTER_API_KEY": "openrouter:openrouter/auto",
    "DEEPSEEK_API_KEY": "deepseek:deepseek-flash",
}

_PROVIDER_OF_FAMILY = {"claude": "anthropic", "gpt": "openai", "gemini": "google"}


def is_local(name: str) -> bool:
    return name.partition(":")[0] == LOCAL


def search_model_mistake(name: str, role: str) -> str | None:
    """Say what is wrong with the name given for `embeddings` or `reranker`, if anything."""
    provider, _, model = name.strip().partition(":")
    if provider == LOCAL:
        return None
    if role == "reranker":
        return "Write local, local:SOURCE, or a server's {name, base_url, api_key}."
    if not model.strip():
        return "Write local, local:SOURCE, provider:name, or a server's {name, base_url, api_key}."
    return None if provider in _ONLY_EMBEDDINGS else mistake_in(name)


def mistake_in(name: str) -> str | None:
    """Say what is wrong with a model's name, if anything. A `${VAR}` is judged once filled."""
    provider, colon, model = name.strip().partition(":")
    if VARIABLE.search(provider) or (not colon and provider in (AUTO, LOCAL)):
        return None
    known = provider.removeprefix("gateway/") in PROVIDERS or provider == LOCAL
    if known and not model.strip():
        return f"{name!r} names no model. Write {provider}:NAME."
    if known:
        return None
    if colon:
        nearest = suggestion(provider.lower(), [*PROVIDERS, LOCAL])
        return f"{provider!r:.80} is not a model provider. {nearest}"
    advice = "Write provider:name, local or auto."
    if maker := _PROVIDER_OF_FAMILY.get(provider.partition("-")[0]):
        advice = f"Did you mean '{maker}:{provider}'?"
    elif (nearest := suggestion(provider.lower(), [AUTO, LOCAL])).endswith("?"):
        advice = nearest
    return f"The model {name!r:.80} names no provider. {advice}"
