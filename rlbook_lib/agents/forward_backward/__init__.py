"""The Forward-Backward agent. `agent.py` trains it, and `tasks.py` uses what it learned."""
