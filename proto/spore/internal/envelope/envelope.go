// Package envelope is the wire format of SPORE v1 (§2, §4). It alone knows the version byte and
// that bytes 4 to 7 are an expiry, so another wire version would replace this package and the
// splitter in package fountain.
package envelope

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math/bits"
	"slices"
)

// Version is the first byte of every envelope.
const Version = 1

// Envelope types.
const (
	Data = iota
	Inv
	Want
	Announce
)

// Flags. They are signed and hashed, so a relay never changes one.
const (
	Encrypted = 1 << iota
	Signed
	Fragment
	AckReq
	Flood
	Src8
	Ratchet
)

// Sizes and counts fixed by the specification.
const (
	MaxHops        = 16
	Overhead       = headerSize + 2
	SignedOverhead = Overhead + ed25519.PublicKeySize + ed25519.SignatureSize

	headerSize = 16
	hopsOffset = 3
)

// Why bytes are not an envelope.
var (
	ErrTruncated = errors.New("the envelope is cut short")
	ErrVersion   = errors.New("not a SPORE version 1 envelope")
	ErrTrailing  = errors.New("bytes follow the envelope")
)

// An Address names a node or a topic. The zero Address is the public room.
type Address [8]byte

// AddressOf hashes a public key, a topic's name or a file's identifier.
func AddressOf(b []byte) Address {
	sum := sha256.Sum256(b)
	return Address(sum[:8])
}

func (a Address) String() string { return hex.EncodeToString(a[:]) }

// An ID names an envelope, whatever its hop count.
type ID [16]byte

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// Stamp is the proof of work in an ID: its leading zero bits (§10).
func (id ID) Stamp() int { return bits.LeadingZeros64(binary.BigEndian.Uint64(id[:])) }

// An Envelope is the protocol's only object.
type Envelope struct {
	Type, Flags, Hops byte
	Expiry            uint32
	Dest              Address
	Src               []byte // a public key, an address under Src8, or nothing if unsigned
	Payload           []byte
	Signature         []byte
}

// Has reports whether any of the flags is set.
func (e Envelope) Has(flags byte) bool { return e.Flags&flags != 0 }

// Next reads the envelope at the start of b, which it aliases, and returns what follows.
func Next(b []byte) (e Envelope, rest []byte, err error) {
	if len(b) > 0 && b[0] != Version {
		return e, nil, ErrVersion
	}
	if len(b) < Overhead {
		return e, nil, ErrTruncated
	}
	e = Envelope{Type: b[1], Flags: b[2], Hops: b[3], Expiry: binary.BigEndian.Uint32(b[4:]), Dest: Address(b[8:16])}
	src, sig := 0, 0
	if e.Has(Signed) {
		src, sig = ed25519.PublicKeySize, ed25519.SignatureSize
		if e.Has(Src8) {
			src = len(Address{})
		}
	}
	start := Overhead + src
	if len(b) < start {
		return Envelope{}, nil, ErrTruncated
	}
	end := start + int(binary.BigEndian.Uint16(b[start-2:]))
	if len(b) < end+sig {
		return Envelope{}, nil, ErrTruncated
	}
	e.Src, e.Payload, e.Signature = b[headerSize:start-2], b[start:end:end], b[end:end+sig]
	return e, b[end+sig:], nil
}

// Parse reads b as exactly one envelope.
func Parse(b []byte) (Envelope, error) {
	e, rest, err := Next(b)
	if len(rest) > 0 {
		return Envelope{}, ErrTrailing
	}
	return e, err
}

// Size is the length on the wire.
func (e Envelope) Size() int { return Overhead + len(e.Src) + len(e.Payload) + len(e.Signature) }

// Wire encodes e, whose payload must be under 64 KiB.
func (e Envelope) Wire() []byte {
	b := append(e.signedPart(), e.Signature...)
	b[hopsOffset] = e.Hops
	return b
}

func (e Envelope) signedPart() []byte {
	b := append(make([]byte, 0, e.Size()), Version, e.Type, e.Flags, 0)
	b = binary.BigEndian.AppendUint32(b, e.Expiry)
	b = append(append(b, e.Dest[:]...), e.Src...)
	b = binary.BigEndian.AppendUint16(b, uint16(len(e.Payload)))
	return append(b, e.Payload...)
}

// ID hashes the envelope, signature included, with its hops zeroed.
func (e Envelope) ID() ID {
	sum := sha256.Sum256(append(e.signedPart(), e.Signature...))
	return ID(sum[:16])
}

// Sign returns e signed, carrying the full public key.
func (e Envelope) Sign(key ed25519.PrivateKey) Envelope {
	e.Flags = e.Flags&^Src8 | Signed
	e.Src = key.Public().(ed25519.PublicKey)
	e.Signature = ed25519.Sign(key, e.signedPart())
	return e
}

// Verify checks the signature against key.
func (e Envelope) Verify(key []byte) bool {
	return len(key) == ed25519.PublicKeySize && ed25519.Verify(key, e.signedPart(), e.Signature)
}

// Sender is the address that a signed envelope claims to come from.
func (e Envelope) Sender() Address {
	if len(e.Src) == len(Address{}) {
		return Address(e.Src)
	}
	return AddressOf(e.Src)
}

// Mine signs e with ever later expiries until its ID bears the stamp. The wire has no nonce
// field, and the expiry is the one part that can vary without spoiling the text.
func (e Envelope) Mine(key ed25519.PrivateKey, stamp int) Envelope {
	for e = e.Sign(key); e.ID().Stamp() < stamp; e = e.Sign(key) {
		e.Expiry++
	}
	return e
}

// SplitIDs reads at most limit IDs from an INV, a WANT or a manifest. A short tail is ignored.
func SplitIDs(b []byte, limit int) []ID {
	ids := make([]ID, min(len(b)/len(ID{}), limit))
	for i := range ids {
		ids[i] = ID(b[i*len(ID{}):])
	}
	return ids
}

// JoinIDs is the inverse of SplitIDs.
func JoinIDs(ids []ID) []byte {
	b := slices.Grow([]byte(nil), len(ids)*len(ID{}))
	for _, id := range ids {
		b = append(b, id[:]...)
	}
	return b
}
