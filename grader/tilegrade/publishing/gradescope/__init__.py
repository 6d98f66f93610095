"""The Gradescope bundle, and the files that it reads and writes there."""

PUBLIC_SETTINGS_FILE = "public-assignment.toml"  # The settings without the hidden tests.
SECRET_PLAN_FILE = "secret-plan.json"
