class OperatorError(Exception):
    """Something that the person running Cairn has to put right. The message is one sentence, with the fix."""
