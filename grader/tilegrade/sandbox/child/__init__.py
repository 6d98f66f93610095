"""The code that runs in the sandbox, beside a submission. It imports nothing else of ours."""
