"""The tools that ship with gatecell.

`catalog` says how a model sees each one. The other modules are sent to a cell as they are, so each
stands alone on the standard library, and the server never imports them.
"""
