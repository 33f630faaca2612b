"""What one server costs: turns in flight, and a record GET beside a bare FastAPI route."""
