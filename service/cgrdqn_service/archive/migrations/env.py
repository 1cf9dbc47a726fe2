"""Alembic's entry point. It migrates the connection that `schema.upgrade` gives it, in that transaction."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
