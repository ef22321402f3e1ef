"""The campaign that `gamma watch` and `gamma lsp` keep. Its work is done in other processes."""
