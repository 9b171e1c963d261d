"""The code that the playground prints: ours, and the nearest in transformers."""

from html import escape
from typing import Any

from decoding_lib.engine.runners import Strategy
from decoding_lib.generation import NEUTRAL, READ_BY
from decoding_lib.language import tr
from decoding_lib.markup.blocks import block
from decoding_lib.markup.palette import FAINT
from decoding_lib.models import Model
from decoding_lib.views.frames import caption


def code(text: str) -> str:
    """One click selects all of it."""
    look = f"border:1px solid {FAINT};padding:4px;font-size:12px;line-height:1.4;margin:0"
    layout = "white-space:pre-wrap;word-break:normal;max-height:130px;overflow:auto"
    return block(
        f'<pre style="{look};{layout};user-select:all"><code>{escape(text)}</code></pre>'
    )


def arguments(settings: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in settings.items())


def our_call(prompt: Any, own: Strategy | None, settings: dict[str, Any]) -> str:
    given = f"model, {prompt!r}, {arguments(settings)}"
    call = f"dl.run({own.__name__}, {given})" if own else f"dl.generate({given})[0]"
    return caption(tr("Paste this into a cell for the same text:")) + code(call)


def their_call(
    model: Model, prompt: Any, own: Strategy | None, settings: dict[str, Any]
) -> str:
    if own:
        return caption(tr("transformers has no setting for a strategy of your own."))
    settings = {"do_sample": False} | {k: v for k, v in settings.items() if k != "seed"}
    if settings.get("temperature") == 0:  # which transformers refuses
        unread = [name for name, readers in READ_BY.items() if "do_sample" in readers]
        settings = {k: v for k, v in settings.items() if k not in unread} | {"do_sample": False}
    # Turn off what transformers would fill in: its own top_k, and the model's presets.
    for name in ["top_k", *model.presets]:
        applies = settings["do_sample"] or "do_sample" not in READ_BY.get(name, [])
        if applies and NEUTRAL.get(name) is not None:
            settings.setdefault(name, NEUTRAL[name])
    differs = tr("In transformers. It writes the same text.")
    if settings["do_sample"]:
        differs = tr("In transformers. The odds are the same, but it draws another text.")
    elif "penalty_alpha" in settings:
        differs = tr("In transformers 4. Version 5 no longer has contrastive search built in.")
    inputs = f"tokenizer({prompt!r}, return_tensors='pt')"
    if not isinstance(prompt, str):
        options = "add_generation_prompt=True, return_tensors='pt'"
        inputs = f"tokenizer.apply_chat_template({prompt!r}, {options})"
    call = f"inputs = {inputs}\nnetwork.generate(**inputs, {arguments(settings)})"
    return caption(differs) + code(call)
