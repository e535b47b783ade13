from .harness import Table

TABLES: list[Table] = []
