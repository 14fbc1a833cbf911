"""Judging a model against labels: the measures, and the report that shows them."""
