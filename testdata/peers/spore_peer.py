"""A small SPORE v1 node, written from the specification on libsodium, for interop tests.

Usage: spore_peer.py PORT

It dials roost on 127.0.0.1:PORT with KISS framing and takes JSON commands on standard input:
{"post": TEXT, "topic": NAME} and {"mail": TEXT, "to": ADDRESS}. It prints one JSON event a line.
It checks every signature, opens sealed mail, and answers it with a receipt.
"""

import hashlib
import json
import socket
import struct
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

from nacl.public import PrivateKey, PublicKey, SealedBox
from nacl.signing import SigningKey, VerifyKey

DATA, ANNOUNCE = 0, 3
ENCRYPTED, SIGNED, ACKREQ, FLOOD, RATCHET = 0x01, 0x02, 0x08, 0x10, 0x40
FEED, RECEIPT = b"\x05", b"\x06"
HEADER = struct.Struct(">BBBBI8s32sH")
HOUR, WEEK = 3600, 7 * 86400
PUBLIC = bytes(8)


def address_of(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:8]


def without_hops(wire: bytes) -> bytes:
    return wire[:3] + b"\0" + wire[4:]


def id_of(wire: bytes) -> bytes:
    return hashlib.sha256(without_hops(wire)).digest()[:16]


def emit(event: str, **fields: str) -> None:
    sys.stdout.write(json.dumps({"event": event, **fields}) + "\n")
    sys.stdout.flush()


@dataclass
class Envelope:
    kind: int
    flags: int
    dest: bytes
    sender: bytes
    payload: bytes
    id: bytes


def verified(wire: bytes) -> Envelope:
    """Parse a signed envelope, raising if its length or signature is wrong."""
    version, kind, flags, _, expiry, dest, key, length = HEADER.unpack_from(wire)
    if version != 1 or len(wire) != HEADER.size + length + 64 or expiry < time.time():
        raise ValueError(f"bad envelope {wire.hex()}")
    VerifyKey(key).verify(without_hops(wire[:-64]), wire[-64:])
    return Envelope(kind, flags, dest, address_of(key), wire[HEADER.size : -64], id_of(wire))


class Peer:
    def __init__(self, port: int) -> None:
        self.key = SigningKey.generate()
        self.address = address_of(bytes(self.key.verify_key))
        self.prekey = PrivateKey.generate()
        self.prekeys: dict[bytes, PublicKey] = {}
        self.seen: set[bytes] = set()
        self.socket = socket.create_connection(("127.0.0.1", port))

    def send(self, kind: int, flags: int, dest: bytes, payload: bytes, life: int) -> bytes:
        key = bytes(self.key.verify_key)
        expiry = int(time.time()) + life
        body = HEADER.pack(1, kind, flags | SIGNED, 16, expiry, dest, key, len(payload)) + payload
        wire = body + self.key.sign(without_hops(body)).signature
        escaped = wire.replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc")
        self.socket.sendall(b"\xc0\0" + escaped + b"\xc0")
        return id_of(wire)

    def frames(self) -> Iterator[bytes]:
        pending = b""
        while data := self.socket.recv(65536):
            *whole, pending = (pending + data).split(b"\xc0")
            for frame in filter(None, whole):
                yield frame[1:].replace(b"\xdb\xdc", b"\xc0").replace(b"\xdb\xdd", b"\xdb")

    def listen(self) -> None:
        for wire in self.frames():
            if wire[2] & SIGNED and id_of(wire) not in self.seen:
                self.seen.add(id_of(wire))
                self.take(verified(wire))

    def take(self, e: Envelope) -> None:
        sender = e.sender.hex()
        if e.kind == ANNOUNCE:
            self.prekeys[e.sender] = PublicKey(e.payload[:32])
            name = e.payload[35 + 8 * e.payload[33] :].decode()
            emit("announce", sender=sender, text=name)
        elif e.dest != self.address:
            emit("post", sender=sender, dest=e.dest.hex(), text=e.payload.removeprefix(FEED).decode())
        elif not e.flags & ENCRYPTED and e.payload.startswith(RECEIPT):
            emit("receipt", sender=sender, text=e.payload[1:].hex())
        elif e.flags & ENCRYPTED and not e.flags & RATCHET:
            emit("mail", sender=sender, text=SealedBox(self.prekey).decrypt(e.payload).decode())
            if e.flags & ACKREQ:
                self.send(DATA, FLOOD, e.sender, RECEIPT + e.id, WEEK)

    def command(self, command: dict[str, str]) -> None:
        if "post" in command:
            topic = address_of(command["topic"].encode())
            self.send(DATA, FLOOD, topic, FEED + command["post"].encode(), WEEK)
            return
        to = bytes.fromhex(command["to"])
        sealed = SealedBox(self.prekeys[to]).encrypt(command["mail"].encode())
        emit("sent", text=self.send(DATA, ENCRYPTED | ACKREQ, to, sealed, WEEK).hex())


def main() -> None:
    peer = Peer(int(sys.argv[1]))
    emit("ready", text=peer.address.hex())
    # The reference's layout: prekey, busy, no topics, no paths, name.
    peer.send(ANNOUNCE, FLOOD, PUBLIC, bytes(peer.prekey.public_key) + bytes(3) + b"python", HOUR)
    threading.Thread(target=peer.listen, daemon=True).start()
    for line in sys.stdin:
        peer.command(json.loads(line))


if __name__ == "__main__":
    main()
