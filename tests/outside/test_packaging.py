"""The library and the program as they reach a user: installed, packaged, or fetched by CMake."""

import re
import shutil
import tarfile
from pathlib import Path

import pytest

from harness import program, run
from harness.peers import ROOT

PUBLIC_API = Path(__file__).with_name("public_api.txt")
BUILD_PATIENCE = 170

# It defines names that the library also has inside, and is valid as both C and C++.
SOURCE = r"""
#include <listwatch/listwatch.h>
#include <listwatch/typed.h>
#include <stdio.h>

int json_parse(void) { return 0; }
int buffer_free(void) { return 0; }

int main(void) {
    lw_client *client = NULL;
    lw_object *found = NULL;
    lw_error *err = lw_client_new(&client, NULL);
    if (!err)
        err = lw_get(&found, NULL, client, "v1/namespaces", "default", NULL);
    lw_ObjectMeta metadata = lw_Namespace_metadata(lw_as_Namespace(found));
    puts(err ? lw_error_message(err) : lw_ObjectMeta_name(metadata));
    lw_error_free(err);
    lw_object_unref(found);
    lw_client_free(client);
    return json_parse() + buffer_free();
}
"""


def sanitizer_flags():
    """What was built with a sanitizer links only with it."""
    cache = (program().parent / "CMakeCache.txt").read_text()
    names = re.search(r"^LISTWATCH_SANITIZE:\w+=(.*)$", cache, re.MULTILINE)[1]
    return [f"-fsanitize={names}"] if names else []


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", program().parent, "--prefix", folder)
    return folder


@pytest.fixture(scope="module")
def library_folder(prefix):
    return next(prefix.rglob("liblistwatch.a")).parent


def global_symbols(*arguments):
    lines = run("nm", "--defined-only", "--extern-only", "--format=posix", *arguments).lines()
    names = {line.split()[0] for line in lines if not line.endswith(":")}
    return sorted(name for name in names if not name.startswith("__odr_asan"))


def build_with_cmake(folder, lines, *options):
    (folder / "user.c").write_text(SOURCE)
    head = ["cmake_minimum_required(VERSION 3.21)", "project(user C)"]
    (folder / "CMakeLists.txt").write_text("\n".join(head + lines))
    run("cmake", "-S", folder, "-B", folder / "build", "-G", "Ninja", *options)
    run("cmake", "--build", folder / "build", timeout=BUILD_PATIENCE)
    return folder / "build"


def test_only_the_listed_names_are_exported(library_folder):
    listed = sorted(re.findall(r"^(?!typedef).*?(lw_\w+)\(", PUBLIC_API.read_text(), re.MULTILINE))
    assert global_symbols("--dynamic", library_folder / "liblistwatch.so") == listed
    assert global_symbols(library_folder / "liblistwatch.a") == listed


def test_the_shared_library_is_versioned_and_needs_nothing_of_the_server(library_folder):
    dynamic = run("readelf", "--dynamic", library_folder / "liblistwatch.so").stdout
    assert "[liblistwatch.so.0]" in dynamic
    assert "lmdb" not in dynamic


@pytest.mark.parametrize("compiler", ["cc -std=c11 -x c", "c++ -std=c++11 -x c++"])
def test_each_header_stands_alone(prefix, compiler, tmp_path):
    for header in (prefix / "include/listwatch").glob("*.h"):
        (tmp_path / header.stem).write_text(f"#include <listwatch/{header.name}>\nint used;\n")
    flags = ["-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{prefix}/include"]
    assert run(*compiler.split(), *flags, *tmp_path.iterdir()).stderr == ""


def test_no_struct_ends_in_padding(prefix):
    """A later member would fall into it, and read what an older program left there."""
    flags = ["-fsyntax-only", "-Wpadded", f"-I{prefix}/include"]
    warnings = run("cc", *flags, "-x", "c", prefix / "include/listwatch/listwatch.h").stderr
    assert "to align" in warnings  # between members, where it does no harm
    assert "to alignment boundary" not in warnings


@pytest.mark.parametrize(
    ("compiler", "file", "linkage"), [("c++", "user.cpp", []), ("cc", "user.c", ["--static"])]
)
def test_pkg_config(library_folder, shared_server, tmp_path, compiler, file, linkage):
    (tmp_path / file).write_text(SOURCE)
    search = {"PKG_CONFIG_PATH": library_folder / "pkgconfig"}
    flags = run("pkg-config", *linkage, "--cflags", "--libs", "listwatch", env=search).stdout
    if linkage:
        flags = flags.replace("-llistwatch", "-l:liblistwatch.a")
    run(compiler, *sanitizer_flags(), file, "-o", "user", *flags.split(), cwd=tmp_path)
    loader = {} if linkage else {"LD_LIBRARY_PATH": library_folder}
    assert shared_server.run(tmp_path / "user", env=loader).stdout == "default\n"


def test_find_package(prefix, shared_server, tmp_path):
    lines = ["find_package(listwatch 0.1 REQUIRED COMPONENTS static)"]
    for name in ("listwatch", "static"):
        lines += [
            f"add_executable(with_{name} user.c)",
            f"target_link_libraries(with_{name} listwatch::{name})",
        ]
    flags = f"-DCMAKE_C_FLAGS={' '.join(sanitizer_flags())}"
    built = build_with_cmake(tmp_path, lines, f"-DCMAKE_PREFIX_PATH={prefix}", flags)
    for name in ("with_listwatch", "with_static"):
        assert shared_server.run(built / name).stdout == "default\n"


def test_the_examples_build_against_the_installed_library(prefix, tmp_path):
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_C_FLAGS={' '.join(sanitizer_flags())}"]
    run("cmake", "-S", ROOT / "examples", "-B", tmp_path, "-G", "Ninja", *options)
    run("cmake", "--build", tmp_path, timeout=BUILD_PATIENCE)
    assert "usage" in run(tmp_path / "note_operator", check=False).stderr


def test_fetch_content_builds_the_library_without_the_server(shared_server, tmp_path):
    origin = tmp_path / "origin"
    for part in ("cmake", "include", "src", "tools"):
        shutil.copytree(ROOT / part, origin / part)
    shutil.copy(ROOT / "CMakeLists.txt", origin)
    git = ("git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.com")
    run(*git, "init", "--initial-branch=main")
    run(*git, "add", ".")
    run(*git, "commit", "--message=Snapshot")

    lines = [
        "include(FetchContent)",
        f"FetchContent_Declare(listwatch GIT_REPOSITORY {origin.as_uri()} GIT_TAG main)",
        "FetchContent_MakeAvailable(listwatch)",
        "add_executable(user user.c)",
        "target_link_libraries(user listwatch::listwatch)",
    ]
    built = build_with_cmake(tmp_path, lines)
    assert shared_server.run(built / "user").stdout == "default\n"
    assert "lmdb" not in (built / "CMakeCache.txt").read_text().lower()


def test_the_man_page_has_every_command(prefix):
    page = (prefix / "share/man/man1/listwatch.1").read_text()
    for words in (".SS listwatch serve", ".SS listwatch store backup", r"\-\-write\-kubeconfig"):
        assert words in page
    assert page.count("Usage: listwatch fault") == 1
    assert page.count("Usage: listwatch envtest") == 1


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("s", ["serve", "scheduler", "store"]),
        ("store b", ["backup"]),
        ("store backup ", []),
        ("fault e", ["expire", "error"]),
        ("envtest e", []),
        ("watch pods -A --na", ["--namespace"]),
        ("serve -- false --in-m", ["--in-memory"]),
    ],
)
def test_bash_completes(prefix, typed, offered):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _listwatch "$1" "${COMP_WORDS[-1]}"; echo "${COMPREPLY[*]}" """
    completions = prefix / "share/bash-completion/completions/listwatch"
    answer = run("bash", "-c", script, completions, prefix / "bin/listwatch", *typed.split(" "))
    assert answer.stdout.split() == offered


def test_the_packages_hold_program_and_library(tmp_path):
    config = program().parent / "CPackConfig.cmake"
    run("cpack", "--config", config, "-B", tmp_path, timeout=BUILD_PATIENCE)
    [deb], [tarball] = tmp_path.glob("*.deb"), tmp_path.glob("*.tar.gz")
    with tarfile.open(tarball) as archive:
        listings = [" ".join(archive.getnames()), run("dpkg-deb", "--contents", deb).stdout]
    for listing in listings:
        for part in ("bin/listwatch", "liblistwatch.so.0", "listwatch.pc", "man1/listwatch.1"):
            assert part in listing
        assert "lib/systemd/system/listwatch.service" in listing
    assert "libssl" in run("dpkg-deb", "--field", deb, "Depends").stdout
