"""Everything the product does. Pages, the command line and routes come in only through here."""
