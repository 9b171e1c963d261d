"""A Jupyter server extension that saves a lesson's explorers as their still pictures.

A widget lives in its kernel. Saved as a widget, it reopens as "model not found".
"""

from typing import Any

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def keep_stills(model: dict[str, Any], **_: Any) -> None:
    if model.get("type") == "notebook" and "course" in model["content"]["metadata"]:
        for cell in model["content"]["cells"]:
            for output in cell.get("outputs", []):
                output.get("data", {}).pop(WIDGET_VIEW, None)


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    server.contents_manager.register_pre_save_hook(keep_stills)  # beside any hook of the user's
