"""history, trace, watchers and diffs: the commands and their routes, on both stores."""
