"""The runs that are measured, each written when it is first asked for."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


class Inputs:
    def __init__(self, top: Path) -> None:
        self._top = top

    def __call__(self, write: Callable[..., None], *arguments: object) -> Path:
        folder = self._top / "-".join(map(str, (write.__name__, *arguments)))
        if not folder.exists():
            with ProcessPoolExecutor(1) as pool:  # in another process, since a child's peak memory starts from ours
                pool.submit(write, folder, *arguments).result()
        return folder
