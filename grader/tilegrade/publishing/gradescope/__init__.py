"""The Gradescope bundle, and the files that it reads and writes there."""

SECRET_PLAN_FILE = "secret-plan.json"
