"""The verdict log in SQL: the public schema, its migrations, and the writer."""
