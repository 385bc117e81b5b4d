"""Search: query → terms → sources, each filtered in SQL → candidates → features → one score → reply.

`searching.search` is the way in. `gateway.search_reply` gives its result the shape that every door returns.
"""
