"""What every layer needs.

- `errors` that a user can put right, `blame` for a fault in a game's code, and `limits`.
- `files` that are read and written safely, and the `schema` that checks what they hold.
- `processes` for work on several cores, trial `seeds`, and `numbers`.
"""
