"""Read by the course's own server, which has this folder in JUPYTER_CONFIG_PATH."""

import sys
from pathlib import Path

c = get_config()  # type: ignore[name-defined]  # noqa: F821 (Jupyter provides it)

# The extension is imported from here: through decoding_lib, it would load torch into the server.
sys.path.append(str(Path(__file__).parent))
c.ServerApp.jpserver_extensions.update({"still_pictures": True})
