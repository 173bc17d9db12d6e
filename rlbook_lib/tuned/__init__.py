"""Tuned hyperparameters, as data: a JSON file for each agent, with an entry for each task.

An agent with no file uses that of the agent that it subclasses. DQN and FB share most of their
hyperparameters on FetchReach, so that the two can be compared. PPO's 999,424 steps on the
MuJoCo tasks are the most whole rollouts that fit within a million steps.
"""
