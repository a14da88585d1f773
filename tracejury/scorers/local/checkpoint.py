"""Which model files a profile means, and how to get them."""

import errno
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from tracejury.domain.errors import (
    UNTRUSTED_CERTIFICATE,
    ScorerUnavailableError,
    TraceJuryError,
    explain,
    is_untrusted,
)
from tracejury.domain.profiles import ScorerProfile
from tracejury.scorers.local.disk_cache import digest

DEFAULT_MODEL = "MoritzLaurer/deberta-v3-large-zeroshot-v2.0"
DEFAULT_REVISION = "cf44676c28ba7312e5c5f8f8d2c22b3e0c9cdae2"
_DEFAULT_WEIGHTS = "sha256:2031ec34340911b2cecf4f95f5e24db91b2a5d7ea0fa1e704e9cd6d61585e477"

CONFIG, TOKENIZER, WEIGHTS = FILES = ("config.json", "tokenizer.json", "model.safetensors")
FOLDER_VARIABLE = "TRACEJURY_MODEL_DIR"
# How the SHA-256 of each file starts, by revision: of the default, multilingual and embedding models.
_DIGESTS = {
    DEFAULT_REVISION: {
        CONFIG: "3b0a2a3fb311037b",
        TOKENIZER: "05402ffae6dd382a",
        WEIGHTS: "2031ec34340911b2",
    },
    "b5113eb38ab63efdd7f280f8c144ea8b13f978ce": {
        CONFIG: "bc7b85f164a17c1b",
        TOKENIZER: "e23095eb61ba944c",
        WEIGHTS: "7c8e29f1115986d0",
    },
    "751bff37182d3f1213fa05d7196b954e230abad9": {
        TOKENIZER: "da0e79933b9ed517",
        "onnx/model.onnx": "759c3cd2b7fe7e93",
    },
}
_ABANDONED_SECONDS = 600
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EPERM, errno.EROFS)


class Source(NamedTuple):
    """Some files of a model on Hugging Face, at one commit."""

    model: str
    revision: str
    files: tuple[str, ...] = FILES


class Architecture(BaseModel):
    """The part of config.json that the graph follows. The literals are what it takes for granted."""

    model_type: Literal["deberta-v2"]
    hidden_act: Literal["gelu"]
    pooler_hidden_act: Literal["gelu"]
    norm_rel_ebd: Literal["layer_norm"]
    share_att_key: Literal[True]
    position_biased_input: Literal[False]
    type_vocab_size: Literal[0]
    conv_kernel_size: Literal[0] = 0
    max_relative_positions: Literal[-1] = -1
    max_position_embeddings: Literal[512]
    pos_att_type: set[Literal["p2c", "c2p"]] = Field(min_length=2)
    hidden_size: int
    num_attention_heads: int
    num_hidden_layers: int
    position_buckets: int
    layer_norm_eps: float
    label2id: dict[str, int]

    @classmethod
    def read(cls, folder: Path) -> "Architecture":
        advice = "Choose a DeBERTa-v3 checkpoint trained for entailment."
        try:
            architecture = cls.model_validate_json((folder / CONFIG).read_bytes().lower())
        except ValidationError as error:
            raise ScorerUnavailableError(f"This model cannot be run: {explain(error)} {advice}") from error
        if "entailment" not in architecture.label2id:
            raise ScorerUnavailableError(f"This model has no “entailment” class. {advice}")
        return architecture


def pin(profile: ScorerProfile) -> ScorerProfile:
    """Fill in the model and revision, so that the profile names one set of weights for good."""
    if not profile.can.is_model:
        return profile
    model, revision, folder = profile.model or DEFAULT_MODEL, profile.revision, profile.folder
    if folder:
        path = Path(folder).expanduser().resolve()
        folder, revision = str(path), _weights_digest(path)
        if revision == _DEFAULT_WEIGHTS:
            model, revision = DEFAULT_MODEL, DEFAULT_REVISION
        elif model == DEFAULT_MODEL:
            model = path.name
    elif model == DEFAULT_MODEL and not revision:
        revision = DEFAULT_REVISION
    elif not re.fullmatch(r"[0-9a-f]{40}", revision):
        raise TraceJuryError(
            f"Scorer “{profile.name}” needs a revision: the model's 40-digit commit on Hugging Face. "
            "For files on this machine, give a folder instead."
        )
    return profile.model_copy(update={"model": model, "revision": revision, "folder": folder})


def fetch(profile: ScorerProfile, on_download: Callable[[int, int], None]) -> Path:
    """Return the folder with a pinned profile's files, downloading them only if they are missing."""
    is_default = profile.revision == DEFAULT_REVISION
    folder = profile.folder or (os.environ.get(FOLDER_VARIABLE, "") if is_default else "")
    if not folder:
        remedy = (
            f"Or copy {', '.join(FILES)} from huggingface.co/{profile.model}/tree/{profile.revision} into a "
            f"folder, and name that folder in Settings or in {FOLDER_VARIABLE}. "
            "Importing, browsing, labeling and exporting work without the model."
        )
        return download(Source(profile.model, profile.revision), on_download, remedy)
    path = Path(folder).expanduser()
    if _weights_digest(path) != (_DEFAULT_WEIGHTS if is_default else profile.revision):
        raise ScorerUnavailableError(
            f"{path / WEIGHTS} is damaged, or is not {profile.model} as pinned. Copy the file again; "
            "or, to use another model, save the folder in Settings or with `tracejury define`."
        )
    return path


def _weights_digest(folder: Path) -> str:
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise ScorerUnavailableError(
            f"The model folder {folder} lacks {', '.join(missing)}. Copy them there."
        )
    Architecture.read(folder)
    return digest(folder / WEIGHTS)


def load_tokenizer(folder: Path) -> Any:
    from tokenizers import Tokenizer

    try:
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        tokenizer.truncation = tokenizer.padding = None
        return tokenizer.compile()
    except (OSError, ValueError) as error:
        message = f"{folder / TOKENIZER} cannot be read ({error}). Delete it or copy it again."
        raise ScorerUnavailableError(message) from error


def download(
    source: Source, on_download: Callable[[int, int], None] = lambda done, total: None, remedy: str = ""
) -> Path:
    """The folder in Hugging Face's cache that has the files, which are fetched if missing or damaged."""
    from huggingface_hub import (
        constants,
        get_hf_file_metadata,
        hf_hub_download,
        hf_hub_url,
        try_to_load_from_cache,
    )
    from huggingface_hub.utils.tqdm import tqdm

    class Progress(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            on_download(int(self.n), int(self.total or 0))

    # Otherwise it reports on each transfer, and on the tools that it finds on this machine.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    model, revision, files = source
    cached = {name: try_to_load_from_cache(model, name, revision=revision) for name in files}
    paths = {name: Path(path) for name, path in cached.items() if isinstance(path, str)}
    damaged = [name for name, path in paths.items() if _is_damaged(path, revision, name)]
    remedy = remedy or (
        f"Or run `hf download {model} {' '.join(files)} --revision {revision}` on another machine, "
        "and copy its Hugging Face cache here."
    )
    for name in [name for name in files if name in damaged or name not in paths]:
        state = f"The model's {name} is damaged" if name in damaged else "The model is not on this machine"
        try:
            _remove_abandoned(Path(constants.HF_HUB_CACHE), model)
            # This fails at once with no network, where a download would retry for half a minute.
            get_hf_file_metadata(hf_hub_url(model, name, revision=revision))
            paths[name] = Path(
                hf_hub_download(
                    model, name, revision=revision, force_download=name in damaged, tqdm_class=Progress
                )
            )
        except Exception as error:  # The library lets through errors of several HTTP clients.
            why = _cause_and_remedy(error, constants.HF_HUB_CACHE)
            raise ScorerUnavailableError(f"{state} and could not be downloaded: {why} {remedy}") from error
        if _is_damaged(paths[name], revision, name):
            raise ScorerUnavailableError(
                f"The model's {name} arrived damaged. Check any proxy on the way, and try again. {remedy}"
            )
    return paths[files[0]].parent


def _is_damaged(path: Path, revision: str, name: str) -> bool:
    """The library checks only a download's length, and wrong weights would still give answers."""
    known = _DIGESTS.get(revision, {}).get(name)
    return known is not None and not digest(path).startswith(f"sha256:{known}")


def _remove_abandoned(cache: Path, model: str) -> None:
    """A download that is killed leaves a file that the library neither resumes nor removes."""
    for left in (cache / f"models--{model.replace('/', '--')}" / "blobs").glob("*.incomplete"):
        with suppress(OSError):
            if time.time() - left.stat().st_mtime > _ABANDONED_SECONDS:
                left.unlink()


def _cause_and_remedy(error: Exception, cache: str) -> str:
    if status := getattr(getattr(error, "response", None), "status_code", None):
        is_passing = status == 429 or status >= 500
        advice = "Try again later." if is_passing else "Check the model's name and revision, and any proxy."
        return f"the hub answered with status {status}. {advice}"
    if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
        return f"{cache} cannot be written ({error.strerror}). Make room or give access, or set HF_HOME."
    if is_untrusted(error):
        return f"the hub was reached, but not believed. {UNTRUSTED_CERTIFICATE}"
    return (
        f"the connection failed or was cut short ({type(error).__name__}). Check the network and try again."
    )
