"""Reading memory back: search, context, session recall and grounding."""
