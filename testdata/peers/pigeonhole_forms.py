"""Boxes, vouchers and chat messages for the Pigeonhole peer.

BACAP, the key exchange and the long voucher are hpqc's. hpqc 0.0.93 has no
compact voucher and no chat, so those are written here from the protocol.

Usage: python pigeonhole_forms.py DIR records the files of testdata/pigeonhole.
"""

import hashlib
import hmac
import json
import sys
from pathlib import Path

import cbor2
import nacl.secret
import nacl.signing
from hpqc import voucher
from hpqc.bacap import ReadCap, WriteCap
from hpqc.voucher.stateless import SEAL_NIKE, new_voucher_keypair, shake_reader

CONTEXT = b"pigeonhole context"
MESH, MIXNET = 256, 1549


def advance(cap: bytes, n: int) -> bytes:
    """Moves a read or write capability n boxes on."""
    index = ReadCap.from_bytes(cap[-136:]).message_box_index
    return cap[:-104] + index.advance_index_to(index.idx_64 + n).to_bytes()


def mutate(cap: bytes, salt: bytes) -> bytes:
    return cap[:-136] + ReadCap.from_bytes(cap[-136:]).mutate_kdf_state(salt).to_bytes()


def box_id(cap: bytes) -> bytes:
    read = ReadCap.from_bytes(cap[-136:])
    return read.message_box_index.box_id_for_context(read, CONTEXT)


def seal(cap: bytes, data: bytes | None, size: int = MESH) -> bytes:
    """Returns ID, signature and ciphertext. No data makes a tombstone."""
    write = WriteCap.from_bytes(cap)
    if data is None:
        return b"".join(write.message_box_index.sign_box(write, CONTEXT, b""))
    padded = len(data).to_bytes(4, "big") + data.ljust(size, b"\0")
    name, ciphertext, signature = write.message_box_index.encrypt_for_context(write, CONTEXT, padded)
    return name + signature + ciphertext


def unseal(cap: bytes, signed: bytes) -> bytes:
    """Opens a signature and ciphertext."""
    index = ReadCap.from_bytes(cap[-136:]).message_box_index
    padded = index.decrypt_for_context(box_id(cap), CONTEXT, signed[64:], signed[:64])
    return padded[4 : 4 + int.from_bytes(padded[:4], "big")]


def compact_payload(cap: bytes, public: bytes, name: str) -> bytes:
    signed = [cap[32:], public, name]
    return cbor2.dumps([*signed, nacl.signing.SigningKey(cap[:32]).sign(cbor2.dumps(signed)).signature])


def compact_request(payload: bytes) -> tuple[bytes, bytes, str]:
    """Verifies a payload and returns its capability, seal key and name."""
    cap, public, name, signature = cbor2.loads(payload)
    nacl.signing.VerifyKey(cap[:32]).verify(cbor2.dumps([cap, public, name]), signature)
    return cap, public, name


def _secret_box(secret: object, peer: bytes, ephemeral: bytes, recipient: bytes) -> tuple[nacl.secret.SecretBox, bytes]:
    def mac(key: bytes, data: bytes) -> bytes:
        return hmac.digest(key, data, lambda initial=b"": hashlib.blake2b(initial, digest_size=32))

    key = mac(bytes(32), SEAL_NIKE.derive_secret(secret, SEAL_NIKE.public_key_from_bytes(peer)))
    info = b"hpqc-nike-sealedbox-v1\x00\x10CTIDH1024-X25519" + ephemeral + recipient
    first = mac(key, info + b"\x01")
    return nacl.secret.SecretBox(first), mac(key, first + info + b"\x02")[:24]


def compact_seal(public: bytes, who: bytes, salt: bytes, seed: bytes) -> bytes:
    ephemeral, secret = SEAL_NIKE.generate_keypair_from_entropy(shake_reader(seed))
    box, nonce = _secret_box(secret, public, ephemeral.to_bytes(), public)
    return ephemeral.to_bytes() + box.encrypt(cbor2.dumps([who, salt]), nonce).ciphertext


def compact_open(secret: bytes, public: bytes, sealed: bytes) -> list[bytes]:
    """Returns the list of members and the salt."""
    box, nonce = _secret_box(SEAL_NIKE.private_key_from_bytes(secret), sealed[:160], sealed[:160], public)
    return cbor2.loads(box.decrypt(sealed[160:], nonce))


def membership(caps: list[bytes]) -> bytes:
    return hashlib.sha256(b"KP:membership:v1" + b"".join(sorted({cap[-136:-104] for cap in caps}))).digest()


def _boxes(cap: bytes) -> dict[str, object]:
    contents = [(b"water at the north hut", MESH), (b"", MESH), (b"m" * 256, MESH), (b"x" * 257, MIXNET), (None, 0)]
    contents += [(b"small", 141), (b"odd", 1000)]
    boxes = [
        {"advance": 37 * n, "data": data, "size": size, "box": seal(advance(cap, 37 * n), data, size)}
        for n, (data, size) in enumerate(contents)
    ]
    return {"seed": b"roost", "write_cap": cap, "salt": b"s" * 32, "mutated": mutate(cap, b"s" * 32), "boxes": boxes}


def _vouchers(cap: bytes) -> dict[str, object]:
    name, keys, seed, salt, who = "Zoë", b"k" * 32, b"e" * 32, b"s" * 32, b"the members"
    inputs = {"display_name": name, "keypair_seed": keys, "message_write_cap": cap, "seal_seed": seed}
    inputs |= {"salt": salt, "who_reply": who}
    secret, public = new_voucher_keypair(keys)
    minted = voucher.voucher_mint(cap, name, keypair_seed=keys)
    long = voucher.voucher_induct(minted.voucher, minted.voucher_payload, who, salt=salt, seal_seed=seed)

    def form(payload: bytes, sealed: bytes) -> dict[str, object]:
        code = hashlib.blake2b(payload, digest_size=32).digest()
        mint = {"voucher": code, "voucher_payload": payload, "voucher_public_key": public, "voucher_secret_key": secret}
        mint["voucher_write_cap"] = voucher.derive_voucher_stream(code).voucher_write_cap
        induct = {"mutated_message_read_cap": long.mutated_message_read_cap, "sealed_reply": sealed}
        return {"inputs": inputs, "mint": mint, "induct": induct}

    return {
        "voucher_long": form(minted.voucher_payload, long.sealed_reply),
        "voucher_compact": form(compact_payload(cap, public, name), compact_seal(public, who, salt, seed)),
    }


def main() -> None:
    cap = WriteCap.generate(shake_reader(b"roost")).to_bytes()
    for name, content in {"boxes": _boxes(cap), **_vouchers(cap)}.items():
        Path(sys.argv[1], name + ".json").write_text(json.dumps(content, indent=1, default=bytes.hex) + "\n")


if __name__ == "__main__":
    main()
