# SPDX-License-Identifier: GPL-2.0-only
import os
from contextlib import ExitStack

import pytest

from .nine_p import Client
from .rig import SANITIZERS, SECTORS, Device, build


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("device"), SANITIZERS)


@pytest.fixture
def make(program):
    """Makes a device, which takes over its file descriptors."""
    with ExitStack() as stack:

        def device(*arguments, program=program, **options):
            stack.callback((made := Device(program, *arguments, **options)).close)
            return made

        yield device


@pytest.fixture
def image(tmp_path):
    """Each sector is full of its number."""
    path = tmp_path / "image"
    path.write_bytes(b"".join(bytes([n]) * 512 for n in range(SECTORS)))
    return path


@pytest.fixture
def disk(make, image):
    return lambda *words, **more: make("block", {"file": os.open(image, os.O_RDWR)}, *words, **more)


@pytest.fixture
def top(tmp_path):
    (path := tmp_path / "share/directory").mkdir(parents=True)
    (path / "inner").write_text("inner")
    (path.parent / "file").write_text("text")
    return path.parent


@pytest.fixture
def outside(tmp_path):
    (path := tmp_path / "outside").mkdir()
    (path / "secret").write_text("SECRET")
    return path


@pytest.fixture
def share(make, top):
    def client(*words, top=top, landlock=True, **more):
        fds = {"directory": os.open(top, os.O_RDONLY), "state": os.memfd_create("fids")}
        if not landlock:
            more["env"] = {"NO_LANDLOCK": "1"}
        return Client(make("9p", fds, *words, **more).start())

    return client
