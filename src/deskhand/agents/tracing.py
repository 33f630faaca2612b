"""OpenTelemetry traces of turns, which go to the collector that `OTEL_` variables name."""

import asyncio
import logging
from functools import cached_property
from typing import TYPE_CHECKING, Any

from deskhand.config.environment import Environment

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider
    from pydantic_ai.capabilities import AbstractCapability

log = logging.getLogger(__name__)

_OTLP = "OTEL_EXPORTER_OTLP"


class Tracing:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._provider: TracerProvider | None = None

    def _otlp(self, name: str) -> str:
        get = self._environment.get
        return get(f"{_OTLP}_TRACES_{name}") or get(f"{_OTLP}_{name}")

    def _is_on(self) -> bool:
        get = self._environment.get
        exporters = get("OTEL_TRACES_EXPORTER", "otlp" if self._otlp("ENDPOINT") else "")
        if get("OTEL_SDK_DISABLED").lower() == "true" or "otlp" not in exporters.split(","):
            return False
        if (protocol := self._otlp("PROTOCOL")) not in ("", "http/protobuf"):
            log.warning(
                "No traces are sent: %s_PROTOCOL is %s. Use http/protobuf, usually on port 4318.",
                *(_OTLP, protocol),
            )
            return False
        return True

    @cached_property
    def capabilities(self) -> list["AbstractCapability[Any]"]:
        """Return what an agent needs in order to be traced, which is nothing while that is off."""
        if not self._is_on():
            return []
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.metrics import NoOpMeterProvider
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
        from pydantic_ai.capabilities import Instrumentation
        from pydantic_ai.models.instrumented import InstrumentationSettings

        from deskhand.models.remote import process_variables

        variables = {n: v for n, v in self._environment.variables.items() if n.startswith("OTEL_")}
        if "service.name" not in variables.get("OTEL_RESOURCE_ATTRIBUTES", ""):
            variables.setdefault("OTEL_SERVICE_NAME", "deskhand")
        with process_variables(variables):
            self._provider = TracerProvider(shutdown_on_exit=False)
            self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        # No erasure reaches a collector, so what people said goes there only on request.
        capture = self._environment.get("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")
        settings = InstrumentationSettings(
            tracer_provider=self._provider,
            meter_provider=NoOpMeterProvider(),
            include_content=capture.lower() == "true",
            include_binary_content=False,
        )
        return [Instrumentation(settings=settings)]

    async def close(self) -> None:
        if self._provider:
            await asyncio.to_thread(self._provider.shutdown)
