"""How the names of a project's packages and tests appear."""

import hashlib
from collections.abc import Callable, Mapping

Namer = Callable[[str], str | None]


def namer(mode: str, sources: Mapping[str, bytes]) -> Namer:
    if mode == "names":
        return lambda name: name
    if mode == "omitted":
        return lambda name: None
    # A plain hash of a short name can be guessed, so key it with the source, which is not shared.
    whole = hashlib.sha256()
    for file in sorted(sources):
        whole.update(sources[file])
    key = whole.digest()

    def hashed(name: str) -> str:
        text = name.encode(errors="surrogatepass")
        return hashlib.blake2b(text, key=key, digest_size=6).hexdigest()

    return hashed
