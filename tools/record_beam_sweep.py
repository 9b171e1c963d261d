"""Record lesson 14's sweep of beam widths and length penalties, in data/beam_sweep.json."""

import json
from collections import defaultdict
from typing import Any

import decoding_lib as dl
from decoding_lib.metrics import chrf, paired_difference

MODEL = "google-t5/t5-small"
WIDTHS, PENALTIES = [2, 4, 8, 16], [0.0, 1.0, 3.0]


def main() -> None:
    model = dl.load_model(MODEL)
    pairs = dl.texts.read_pairs(dl.DATA / "sentence_pairs.csv")
    settings: dict[Any, dict[str, Any]] = {None: {}} | {
        (width, penalty): {"num_beams": width, "length_penalty": penalty}
        for width in WIDTHS
        for penalty in PENALTIES
    }
    scores = defaultdict(list)
    for english, german in pairs:
        prompt = f"translate English to German: {english}"
        for key, each in settings.items():
            (result,) = dl.generate(model, prompt, max_new_tokens=48, **each)
            scores[key].append(chrf(result.text, german))
    gains = {
        f"{penalty:g}": [
            [round(x, 2) for x in paired_difference(scores[width, penalty], scores[None])]
            for width in WIDTHS
        ]
        for penalty in PENALTIES
    }
    method = f"{MODEL} on all {len(pairs)} sentences: chrF less greedy's, with 95% intervals."
    record = {"method": method, "widths": WIDTHS, "gains": gains}
    (dl.DATA / "beam_sweep.json").write_text(json.dumps(record) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
