"""Points the core to the ONNX Runtime that pip installed."""

import importlib
import importlib.util
import os
from collections.abc import Sequence
from pathlib import Path

LIBRARIES = ["libonnxruntime.so*", "libonnxruntime.*dylib", "onnxruntime.dll"]


def prepare(arguments: Sequence[str]) -> None:
    """A project file may name a device too, so the library is named whenever it is there."""
    # The library reads this as it loads, and would otherwise store a device id.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    package = importlib.util.find_spec("onnxruntime")
    if not package or not package.origin:
        return
    folder = Path(package.origin).parent / "capi"
    for library in (file for pattern in LIBRARIES for file in folder.glob(pattern)):
        os.environ.setdefault("ORT_DYLIB_PATH", str(library))
    may_use_cuda = "signoff" in arguments or any("cuda" in own.lower() for own in arguments)
    if may_use_cuda and any(folder.glob("*providers_cuda*")):
        # CUDA's own libraries lie in other packages, where the loader would not look.
        importlib.import_module("onnxruntime").preload_dlls()
