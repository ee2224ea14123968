"""Finding a feature extractor's weights: in the user's folder, or else from their publisher."""

import hashlib
import http.client
import urllib.request
from pathlib import Path

import huggingface_hub as hub
import torch
from cleanfid.downloads_helper import inception_url as INCEPTION_URL
from huggingface_hub import constants as hub_settings
from huggingface_hub.errors import EntryNotFoundError

from svct_tools.errors import SvctError

INCEPTION_FILE = "inception-2015-12-05.pt"
# Of the file that NVIDIA publishes. k-diffusion pins the same digest.
INCEPTION_SHA256 = "f58cb9b6ec323ed63459aa4fb441fe750cfe39fafad6da5cb504a16f19e958f4"
SAFETENSORS_FILE = "model.safetensors"
TIMEOUT_SECONDS = 10


def unavailable(name: str | Path, cause: str | Exception) -> SvctError:
    """The error for weights that cannot be had: the file, why, and the remedy."""
    first_line = str(cause).strip().partition("\n")[0].rstrip(".") or type(cause).__name__
    return SvctError(f"{name}: {first_line}. Give a folder with a good copy as --weights.")


def inception_file(folder: Path | None) -> Path:
    """clean-fid's Inception. TorchScript is code, so only the published bytes are accepted."""
    path = (folder or Path(torch.hub.get_dir()) / "checkpoints") / INCEPTION_FILE
    if not path.is_file():
        if folder:
            raise unavailable(path, "no such file")
        _download_inception(path)
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != INCEPTION_SHA256:
            raise unavailable(path, "incomplete or altered (wrong SHA-256), so delete it")
    return path


def hub_file(repository: str, folder: Path | None) -> Path:
    """The weights file of a hub repository, with its config.json beside it."""
    if folder:
        path = folder / repository.split("/")[1] / SAFETENSORS_FILE
        for needed in (path, path.with_name("config.json")):
            if not needed.is_file():
                raise unavailable(needed, "no such file")
        return path
    # A publisher's .bin is read by torch's weights-only loader. A user's is never opened.
    names = (SAFETENSORS_FILE, "pytorch_model.bin")
    for name in names:
        cached = hub.try_to_load_from_cache(repository, name)
        if isinstance(cached, str) and Path(cached).with_name("config.json").is_file():
            return Path(cached)
    try:
        # A download retries for minutes when the hub is out of reach. This asks once.
        hub.get_hf_file_metadata(hub.hf_hub_url(repository, "config.json"), timeout=TIMEOUT_SECONDS)
        hub.hf_hub_download(repository, "config.json")
        try:
            return Path(hub.hf_hub_download(repository, names[0]))
        except EntryNotFoundError:
            return Path(hub.hf_hub_download(repository, names[1]))
    except Exception as error:  # the types depend on which HTTP client the hub library uses
        raise unavailable(f"cannot download {repository}/{SAFETENSORS_FILE}", error) from error


def _download_inception(path: Path) -> None:
    """torch's download has no timeout, so this first asks whether the publisher answers."""
    name = f"cannot download {INCEPTION_FILE}"
    if hub_settings.HF_HUB_OFFLINE:
        raise unavailable(name, "HF_HUB_OFFLINE is set")
    try:
        urllib.request.urlopen(INCEPTION_URL, timeout=TIMEOUT_SECONDS).close()
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.hub.download_url_to_file(INCEPTION_URL, str(path), INCEPTION_SHA256, progress=False)
    except RuntimeError:
        raise unavailable(name, "what arrived is incomplete or altered (wrong SHA-256)") from None
    except (OSError, http.client.HTTPException) as error:
        raise unavailable(name, error) from error
