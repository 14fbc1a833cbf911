"""What quality departments read and write: tables in, and reports, CSV and DICONDE out."""
