"""Finds the links that the maintainer of a list or a site should mend.

`run` takes a list through the steps: `links` reads its links, `targets` works out where they lead,
`slips` finds what needs no request, `checks` and `redirects` interpret the responses, and
`verdicts` turns those into `findings`.
"""
