"""What a party does with the bytes that it gets. The test plays the two owners, on a plan without TLS."""

import json
import pickle
import socket
from contextlib import ExitStack

from incrowd.joint.links import HEADER, Kind, frame
from incrowd.joint.plan import read_plan


class Marker:
    """Unpickling it makes a file."""

    def __reduce__(self):
        return open, ("unpickled", "w")


def frames_from(connection):
    with connection.makefile("rb") as stream:
        while header := stream.read(HEADER.size):
            kind, label, length = HEADER.unpack(header)
            yield kind, label, stream.read(length)


def test_a_pickle_in_place_of_shares_is_never_loaded(site):
    plan = read_plan(site.plan('split = "cases"\nepsilon = 1', certificates=None))
    helper = site.run("joint", "party", "plan.toml", "--party", "3")
    assert any("Waiting" in line for line in helper.stderr)
    hello, address = json.dumps(plan.terms.to_compare(plan.parties)).encode(), ("127.0.0.1", site.ports[2])
    with ExitStack() as stack:
        with socket.create_connection(address, timeout=60) as early:
            early.sendall(frame(Kind.HELLO, pickle.dumps(Marker())))
            assert any("refused: it is no Incrowd party" in line for line in helper.stderr)
        owners = [stack.enter_context(socket.create_connection(address, timeout=60)) for _ in range(2)]
        for place, owner in enumerate(owners):
            owner.sendall(frame(Kind.HELLO, hello, place) + frame(Kind.DATA, bytes(16)))  # MPyC's key for the pair.
            # MPyC labels the n-th step of a program so. The first steps take in the owners' histograms.
            for step in range(1, 9):
                owner.sendall(frame(Kind.DATA, pickle.dumps(Marker()), hash((step, 0))))
        kinds = [kind for kind, _, _ in frames_from(owners[0])]
    _, errors = helper.communicate(timeout=60)
    assert (helper.returncode, kinds[-1]) == (2, Kind.STOP)
    assert "does not fit the computation" in errors
    assert not (site.folder / "unpickled").exists()
