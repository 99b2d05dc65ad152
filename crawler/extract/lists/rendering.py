# MOVED
# ruff: noqa
from crawler.extract.lists.markup import markdown_to_html as markdown_to_html
