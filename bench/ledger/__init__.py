"""An application for the benchmarks: pydantic models, a codec, large payloads and very long runs."""
