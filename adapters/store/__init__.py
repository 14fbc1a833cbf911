"""The verdict log in SQL, with its chain, its evidence, and its way to the plant's database."""
