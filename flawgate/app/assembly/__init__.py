"""From files and settings to the pieces of a cell. Every command builds its cell here."""
