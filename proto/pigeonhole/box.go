package pigeonhole

import (
	"crypto/ed25519"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/katzenpost/hpqc/bacap"
)

// A box's size is the plaintext it can carry. We write only MeshSize and
// MixnetSize, since a reference reader stalls for good on any other.
const (
	MeshSize   = 256
	MixnetSize = 1549
	MinSize    = 141
	MaxSize    = 16384

	lengthPrefix = 4
	sealOverhead = lengthPrefix + 16
)

// BoxID names a box, and is the public key that verifies it.
type BoxID [32]byte

// Box is a box as replicas hold it. With no ciphertext it is a tombstone.
type Box struct {
	ID         BoxID
	Signature  [64]byte
	Ciphertext []byte
}

// Tombstone reports whether the box marks a deletion.
func (b Box) Tombstone() bool { return len(b.Ciphertext) == 0 }

// SealedSize is the length of the ciphertext of a box of a size.
func SealedSize(size int) int { return size + sealOverhead }

// Size is the plaintext capacity of a box that is no tombstone.
func (b Box) Size() int { return len(b.Ciphertext) - sealOverhead }

// Verify checks that the stream's author made the box.
func (b Box) Verify() bool { return ed25519.Verify(b.ID[:], b.Ciphertext, b.Signature[:]) }

// Seal makes the capability's box at the smaller of the two sizes that holds
// data, which must not exceed MixnetSize or, in a quick stream, QuickSize. The same data gives the same bytes.
func (c WriteCap) Seal(data []byte) Box {
	if c.Read().quick() {
		return c.signed(c.Read().encryptQuickly(data))
	}
	size := MeshSize
	if len(data) > MeshSize {
		size = MixnetSize
	}
	return c.encrypt(pad(data, size))
}

func (c WriteCap) encrypt(padded []byte) Box {
	id, ciphertext, signature := c.Read().index().EncryptForContext(must(bacap.NewWriteCapFromBytes(c[:])), bacapContext, padded)
	return Box{id, [64]byte(signature), ciphertext}
}

// Tombstone makes the box that deletes the capability's box.
func (c WriteCap) Tombstone() Box { return c.signed(nil) }

// signed takes the ID from the blinded private key, at a third of what bacap's SignBox costs.
func (c WriteCap) signed(ciphertext []byte) Box {
	key := must(bacap.NewWriteCapFromBytes(c[:])).RootPrivateKey().Blind(inContext(c.Read().index().CurBlindingFactor))
	return Box{BoxID(key.PublicKey().Bytes()), [64]byte(key.Sign(ciphertext)), ciphertext}
}

func (c ReadCap) decrypt(b Box) (padded []byte, err error) {
	if c.quick() {
		return c.decryptQuickly(b.Ciphertext)
	}
	return c.index().DecryptForContext(b.ID, bacapContext, b.Ciphertext, b.Signature[:])
}

// Open returns the data in the capability's box, which the caller has verified.
func (c ReadCap) Open(b Box) ([]byte, error) {
	if b.Size() < MinSize || b.Size() > MaxSize {
		return nil, fmt.Errorf("its size of %d bytes is outside %d to %d", b.Size(), MinSize, MaxSize)
	}
	padded, err := c.decrypt(b)
	if err != nil {
		return nil, errors.New("it does not open with this capability")
	}
	n, rest := binary.BigEndian.Uint32(padded), padded[lengthPrefix:]
	if uint64(n) > uint64(len(rest)) {
		return nil, errors.New("it claims more data than it holds")
	}
	return rest[:n], nil
}

// EpochLength is how long a replica epoch lasts.
const EpochLength = 7 * 24 * time.Hour

const firstEpochUnix = 1496275200

// Epoch returns the replica epoch at a wall-clock time, and how much of it is left.
func Epoch(wall time.Time) (epoch int64, left time.Duration) {
	const length = int64(EpochLength / time.Second)
	since := wall.Unix() - firstEpochUnix
	into := (since%length + length) % length
	return (since - into) / length, time.Duration(length-into) * time.Second
}
