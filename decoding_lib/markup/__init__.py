"""Colours and pieces of HTML. They know nothing of models, so any layer may use them."""
