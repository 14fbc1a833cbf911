"""The pixel work on one view of a part. `view_inspector` has its stages, in order."""
