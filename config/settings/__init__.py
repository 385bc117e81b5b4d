"""Django settings. `base` is the default module, `production` hardens it, and `offline` needs no servers."""
