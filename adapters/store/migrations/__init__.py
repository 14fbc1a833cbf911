"""Alembic migrations. A released one never changes; the log applies them when it opens."""
