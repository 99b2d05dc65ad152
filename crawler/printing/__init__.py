"""Results as tables for people. Text from pages is never read as markup or as an escape code."""
