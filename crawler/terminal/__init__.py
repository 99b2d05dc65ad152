"""What people read: results, progress and summaries.

Text from pages is never read as markup or as an escape code.
"""
