"""From the user's SOURCE to files on this disk. Nothing here imports torch."""

import re
from http import HTTPStatus
from pathlib import Path

from svct_tools.errors import SvctError
from svct_tools.priors.adapters.diffusers_files import Find, diffusers_source, in_folder
from svct_tools.priors.adapters.source import Source, first_line

HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
FILE_ENDINGS = (".pth", ".pt", ".ckpt", ".bin", ".safetensors")
PIPELINE_CONFIGS = ("unet/config.json", "scheduler/scheduler_config.json")
TIMEOUT_SECONDS = 10


def find_source(name: str, adapter: str | None) -> Source:
    """Tell what kind of network `name` is, and list its files."""
    path = Path(name)
    if not path.exists():
        # A mistyped path must not be sent to the hub.
        local = adapter or path.parent.exists() or path.suffix in FILE_ENDINGS
        if local or not HUB_NAME.fullmatch(name):
            raise SvctError(
                f"{name} does not exist. Give a diffusers folder, a hub name such as OWNER/MODEL, "
                "or a checkpoint."
            )
        return diffusers_source(name, _on_hub(name))
    if adapter:
        return Source("plugin", path.resolve().stem, path, (path,), {"name": adapter})
    if path.is_dir():
        return diffusers_source(name, in_folder(path))
    if path.suffix == ".safetensors" or path.name.startswith("diffusion_pytorch_model"):
        raise SvctError(
            f"{name} is not a score_sde checkpoint. For a diffusers model give its folder, and "
            "for another network give --adapter. A prior of svct needs no import."
        )
    return Source("score_sde", path.stem, path, (path,))


def _on_hub(repository: str) -> Find:
    """Files come from the cache if they are there. Offline, a cached model is taken as it is."""
    import huggingface_hub as hub
    from huggingface_hub.errors import RepositoryNotFoundError

    def is_cached(file: str) -> bool:
        return isinstance(hub.try_to_load_from_cache(repository, file), str)

    usable_offline = is_cached("config.json") or all(map(is_cached, PIPELINE_CONFIGS))
    reachable = True

    def find(file: str) -> Path | None:
        nonlocal reachable
        cached = hub.try_to_load_from_cache(repository, file)
        if cached is not None or not reachable:  # A path, or the mark of a file that is missing.
            return Path(cached) if isinstance(cached, str) else None
        try:
            # A download retries for minutes when the hub is out of reach. This asks once.
            hub.get_hf_file_metadata(hub.hf_hub_url(repository, file), timeout=TIMEOUT_SECONDS)
            return Path(hub.hf_hub_download(repository, file))
        except Exception as error:  # The types depend on the hub library's HTTP client.
            # By its status, since a mirror may not add the header of an EntryNotFoundError.
            status = getattr(getattr(error, "response", None), "status_code", None)
            if status == HTTPStatus.NOT_FOUND and not isinstance(error, RepositoryNotFoundError):
                return None
            if not usable_offline:
                raise SvctError(
                    f"{repository} is not a folder, and the hub does not give it: "
                    f"{first_line(error)}. Check the name, or download it and give the folder."
                ) from error
            reachable = False
            return None

    return find
