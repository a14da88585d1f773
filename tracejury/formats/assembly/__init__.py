"""Puts conversations together from their pieces: rows, spans, and traces of one turn each."""
