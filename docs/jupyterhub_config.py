"""JupyterHub settings for a class. docs/teaching.md explains them."""

from importlib.util import find_spec
from pathlib import Path

c = get_config()  # noqa: F821 (JupyterHub provides it)

c.Authenticator.allowed_users = {f"learner{number}" for number in range(1, 7)}
c.Spawner.default_url = "/lab/tree/decoding-lessons"  # JupyterLab reopens the last tabs
c.Spawner.environment = {
    # Saves explorers as still pictures, and shuts a lesson's kernel down when it is closed.
    "JUPYTER_CONFIG_PATH": str(
        Path(find_spec("decoding_lib").origin).parent / "course/jupyter"
    ),
    "DECODING_MODEL_FOLDER": "/srv/models",  # one read-only copy for everyone
    "HF_HUB_OFFLINE": "1",  # so that nobody downloads another
    "OMP_NUM_THREADS": "1",  # by default, every kernel would try to use every core
}
# Runs as the learner, in their home folder. It copies or upgrades their lessons.
START = 'decoding-course start --no-launch; exec jupyterhub-singleuser "$@"'
c.Spawner.cmd = ["sh", "-c", START, "sh"]
c.Spawner.http_timeout = 120  # a whole room logs in at once
