"""The kinds of part. Each folder has a subclass of `model.settings.Part`, and its `load_parts`."""
