"""Builds what `shapesat emit --target cpp` prints, and calls it as its first lines say."""

import ctypes
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from tensor_numpy import DTYPES, Values

import shapesat

free = ctypes.CDLL(None).free


class Emitted:
    """Its numbers come back as Python's, since it does not tell a bool from an integer."""

    def __init__(self, program: Path, text: str, effort: str) -> None:
        command = [str(program), "emit", "-", "--target", "cpp", "--effort", effort]
        done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
        assert done.returncode in (0, 1), done
        if done.returncode != 0:
            raise shapesat.Error(done.stderr)
        self.parameters = re.findall(r"^//   ((?:in|a|out)\d+\w*) +(.*)$", done.stdout, re.M)
        compiler = shlex.split(os.environ.get("CXX", "c++"))
        with tempfile.TemporaryDirectory() as folder:
            library = f"{folder}/program.so"
            options = ["-x", "c++", "-", "-ffp-contract=off", "-shared", "-fPIC", "-o", library]
            subprocess.run(compiler + options, input=done.stdout, text=True, check=True)
            self.entry = ctypes.CDLL(library).shapesat_run
        self.entry.restype = ctypes.c_char_p

    def __call__(self, values: Values) -> list[Any]:
        """`values` holds the dims too."""
        arguments: list[Any] = []
        results = {}
        for name, meaning in self.parameters:
            if name.startswith("in"):
                arguments.append(values[meaning.partition(",")[0]].ctypes)
            elif name.startswith("a"):
                arguments.append(ctypes.c_longlong(eval(meaning, dict(values))))
            else:
                count = int(meaning.split()[-3]) if name.endswith("_shape") else 1
                results[name] = np.zeros(count, np.int64)
                arguments.append(results[name].ctypes)
        if message := self.entry(*arguments):
            raise shapesat.Error(message.decode())
        return [
            int(results[name][0]) if name.endswith("_value") else received(results, name, meaning)
            for name, meaning in self.parameters
            if re.fullmatch(r"out\d+_(value|data)", name)
        ]


def received(results: Values, name: str, meaning: str) -> Any:
    address = int(results[name][0])
    tensor: Any = np.empty(results[name.replace("_data", "_shape")], DTYPES[meaning.split()[-1]])
    ctypes.memmove(tensor.ctypes.data, address, tensor.nbytes)
    free(ctypes.c_void_p(address))
    return tensor
