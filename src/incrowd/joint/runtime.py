"""MPyC, on our own links and with no pickling. Its import changes the whole process, so only a worker loads this.

MPyC's `start`, `shutdown` and `transfer` are never called: they bind all interfaces, trust a caller's number, and
unpickle what arrives.
"""

import asyncio
import itertools
import math
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from incrowd.core.arrays import Flags, Integers
from incrowd.joint.links import Links
from incrowd.joint.parties import PartyError, Seat

Secret = Any  # An array of MPyC's secret-shared integers.
Numbers = NDArray[Any]  # Whole numbers, which may be Python's own.

PRODUCTS_AT_ONCE = 1 << 15

_BITS = 62
_STATISTICAL_SECURITY = 56
MASK_BITS = _BITS + _STATISTICAL_SECURITY  # MPyC's field has two more, so a masked value does not wrap round.
_KEYS_LABEL = 0
_MISFIT = "A party sent what does not fit the computation. Check that all run the same, unchanged Incrowd."


def slices(count: int, size: int) -> Iterator[slice]:
    step = max(size, 1)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


class _PlainNumbers:
    """Stands in for the pickle module. All that MPyC has to send here are flat arrays over one field."""

    def __init__(self, field: Any) -> None:
        self._field = field

    def dumps(self, numbers: Numbers) -> bytes:
        return bytes(self._field.to_bytes(numbers.tolist()))

    def loads(self, data: bytes) -> Numbers:
        if len(data) % self._field.byte_length:
            raise PartyError(_MISFIT)
        return np.array(self._field.from_bytes(data), object)


class Runtime:
    """Shamir sharing of degree 1: one share says nothing, and any two give the secret."""

    def __init__(self, seat: Seat, links: Links) -> None:
        count = len(seat.parties)
        sys.argv[1:] = [f"-M{count}", f"-I{seat.me}", "-T1", f"-K{_STATISTICAL_SECURITY}", "--no-log"]
        module: Any = import_module("mpyc.runtime")
        self.mpc, self.me = module.mpc, seat.me
        self.owners = [place for place, party in enumerate(seat.parties) if party.is_owner]
        self._integers, self._links = self.mpc.SecInt(_BITS), links
        self.field = self._integers.field
        self.on_comparisons: Callable[[int], None] = lambda count: None
        module.pickle = _PlainNumbers(self.field)
        # Our own messages are numbered for each sender and receiver. MPyC's labels are 64-bit hashes.
        self._labels: defaultdict[tuple[int, int], Iterator[int]] = defaultdict(lambda: itertools.count(1))
        # MPyC stops the loop when one of its tasks fails, and the others would never hear why. A worker ends by exit.
        loop: Any = asyncio.get_running_loop()
        loop.set_exception_handler(lambda _, context: links.fail(context.get("exception") or PartyError(_MISFIT)))
        loop.stop = lambda: None

    async def start(self) -> None:
        """Hand MPyC the links, and pass on its keys for common randomness as it would itself."""
        for peer, link in self._links.to.items():
            self.mpc.parties[peer].protocol = link
            link.send(_KEYS_LABEL, b"".join(self.mpc._prss_keys_to_peer(peer)))
        for peer, link in self._links.to.items():
            keys = await link.receive(_KEYS_LABEL)
            if len(keys) != self.mpc._prss_keys_from_peer(peer):
                raise PartyError(_MISFIT)
            self.mpc._prss_keys_from_peer(peer, keys)

    def known(self, values: Numbers) -> Secret:
        return self._integers.array(values.astype(object))

    def zeros(self, *shape: int) -> Secret:
        return self.known(np.zeros(shape, np.int64))

    async def share(self, values: Numbers, senders: Sequence[int]) -> list[Secret]:
        """Each sender's values. Of what any other party passes, only the shape counts."""
        parts = [
            await self.awaited(self.mpc.input(self.known(values[rows]), senders=list(senders)))
            for rows in slices(len(values), PRODUCTS_AT_ONCE * len(values) // values.size)
        ]
        return [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]

    async def own_shares(self, secret: Secret) -> Numbers:
        shares: Numbers = (await self.mpc.gather(secret)).value
        return shares

    async def shared_afresh(self, shares: Numbers, one: int, other: int) -> Secret:
        """The secret of which these two parties pass their shares. Those are a line's values at their place plus 1."""
        prime, (here, there) = int(self.field.modulus), (one + 1, other + 1) if self.me == one else (other + 1, one + 1)
        if self.me in (one, other):
            shares = shares * (there * pow(there - here, -1, prime)) % prime
        first, second = await self.share(shares, [one, other])
        return await self.awaited(first + second)

    def send(self, peer: int, numbers: Integers) -> None:
        """Numbers below 256, as they are, to one party."""
        self._links.to[peer].send(next(self._labels[self.me, peer]), numbers.astype(np.uint8).tobytes())

    async def receive(self, peer: int, *shape: int) -> Integers:
        data = await self._links.to[peer].receive(next(self._labels[peer, self.me]))
        if len(data) != math.prod(shape):
            raise PartyError(_MISFIT)
        return np.frombuffer(data, np.uint8).astype(np.int64).reshape(shape)

    async def awaited(self, secret: Secret) -> Secret:
        """MPyC only schedules work. Waiting for each part keeps memory small and the links alive."""
        await self.mpc.gather(secret)
        return secret

    async def open(self, secret: Secret, receivers: Sequence[int] | None = None) -> Numbers | None:
        opened: Numbers | None = await self.mpc.output(secret, receivers)
        return opened

    async def are_zero(self, secrets: Secret) -> Flags:
        """Opens that bit of each to all, as its product with a random number.

        MPyC's own test opens the product without sharing it afresh. That is a polynomial of degree 2, which any party
        can factor, and with its own share it then has the secret. An ordinary secure product has degree 1.
        """
        masks = self.mpc._np_randoms(self._integers, secrets.size).reshape(secrets.shape)
        flags: Flags = await self.mpc.output(secrets * masks) == 0
        return flags
