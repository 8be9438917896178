from collections.abc import Callable
from pathlib import Path

VERSION: str

def run(
    arguments: list[str],
    model: tuple[str, str, tuple[int, int], int, Callable[[bytes], bytes]] | None,
    images: tuple[list[int], int | None] | None,
) -> tuple[str, int, list[str]]: ...
def main(arguments: list[str]) -> int: ...
def usual_cache() -> Path: ...
