pytest_plugins = ["tools.nbval_recorder", "tools.nbval_schedule"]
