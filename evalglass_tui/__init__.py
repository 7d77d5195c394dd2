"""A terminal explorer for LLM evaluation runs. The Python interface is `evalglass_tui.api`."""
