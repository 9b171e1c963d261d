"""One set of colours for the whole course, from Okabe and Ito's colour-blind-safe palette."""

KEPT = "#0072B2"
REMOVED = "#B4B4B4"
CHOSEN = "#E69F00"
PENALTY = "#D55E00"
FINISHED = "#009E73"
SERIES = [KEPT, PENALTY, FINISHED, "#CC79A7", "#56B4E9", "#000000", "#7F7F7F", CHOSEN]

# Translucent, so that they suit light and dark themes.
SURPRISE = [f"rgba(170,70,200,{alpha})" for alpha in (0, 0.12, 0.26, 0.42, 0.62)]
FAINT = "rgba(128,128,128,0.35)"
INK, KEPT_INK = "#808080", "#1F8AD0"  # for figures with no background: they read on both


def colour(kept: bool, chosen: bool) -> str:
    return CHOSEN if chosen else KEPT if kept else REMOVED
