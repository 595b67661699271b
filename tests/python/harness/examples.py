"""The examples in the documentation."""

import re
import subprocess

import pyarrow as pa

from real_hudi.paths import PARKA, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def compile_program(source, folder):
    """Links a C++ file as the command is linked, and returns the program, which is in `folder`."""
    build = PARKA.parents[1]
    link = subprocess.check_output(["ninja", "-C", build, "-t", "commands", "-s", "bin/parka"], text=True)
    compiler = link.split("&&")[1].split()[0]
    libraries = link.split("-o bin/parka")[1].split("&&")[0].split()
    flags = ["-std=c++20", "-Wall", "-Werror", f"-I{ROOT}/include", "-isystem", pa.get_include()]
    subprocess.run([compiler, *flags, source, "-o", folder / source.stem, *libraries], cwd=build, check=True)
    return folder / source.stem
