"""What an agent is told when its session starts: `candidates` finds, `choosing` orders, `layout` fits the budget."""
