"""English words that say nothing about a text's subject."""

_WORDS = """
a about after again all also am an and any are aren't as at be because been before being both but by can can't cannot
could couldn't did didn't do does doesn't doing don't during each for from had hadn't has hasn't have haven't having he
her here hers herself him himself his how i if in into is isn't it its itself just let me more most my myself no nor
not of on only or other our ours ourselves own same shall she should shouldn't so some such than that the their theirs
them themselves then there these they this those through to too us very was wasn't we were weren't what when where
which while who whom whose why will with won't would wouldn't you your yours yourself
"""

STOP_WORDS = frozenset(_WORDS.split())
