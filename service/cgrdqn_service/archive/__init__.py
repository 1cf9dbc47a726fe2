"""The archive: counts and hourly totals in SQL, kept until they are deleted."""
