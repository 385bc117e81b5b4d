"""Use cases that span accounts, memory and recall, and the inputs that the doors share."""
