"""A refresh is slow to believe bad news.

`judging` says what one answer would take from the catalog. `screening` holds such an answer back:
a sudden loss is unconfirmed at once, and any other waits for the end of the pass. Only then can
`settling` tell an ordinary loss, which it writes, from one of many alike, which is unconfirmed too.

An unconfirmed URL has failed, so its record and raw page stand and the next pass asks again. If
that pass meets the same loss, it takes the answer.
"""
