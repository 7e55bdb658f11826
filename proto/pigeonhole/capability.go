// Package pigeonhole holds the boxes of the Pigeonhole protocol and the
// capabilities that name, seal and open them. Its sub-packages are the client,
// the replica and bare streams.
package pigeonhole

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"filippo.io/edwards25519"
	"github.com/katzenpost/hpqc/bacap"
)

var bacapContext = []byte("pigeonhole context")

// Key is the root public key of a stream, which identifies its author.
type Key [32]byte

// Index is a position in a stream, with the secrets for that box and all later ones.
type Index [bacap.MessageBoxIndexSize]byte

// Secrets is all of the index but its counter.
func (i Index) Secrets() []byte { return i[8:] }

// ReadCap reads a stream from one box on. Others' bytes must come in through [ParseReadCap].
type ReadCap [bacap.ReadCapSize]byte

// WriteCap writes a stream from one box on.
type WriteCap [bacap.WriteCapSize]byte

// must unwraps a call into bacap that fails only on a wrong length, which the
// array types rule out, or on a counter that ParseReadCap refuses.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// NewWriteCap makes a stream.
func NewWriteCap(rand io.Reader) WriteCap {
	return WriteCap(must(must(bacap.NewWriteCap(rand)).MarshalBinary()))
}

// ParseReadCap checks a capability from someone else. Like the reference it
// takes any key, so that all members of a group number the same people.
func ParseReadCap(b []byte) (ReadCap, error) {
	if len(b) != len(ReadCap{}) {
		return ReadCap{}, fmt.Errorf("a read capability has %d bytes, and this has %d", len(ReadCap{}), len(b))
	}
	c := ReadCap(b)
	if c.Counter() > math.MaxUint64-math.MaxUint32 {
		return ReadCap{}, errors.New("the capability's counter leaves no room for boxes")
	}
	return c, nil
}

// String is the form that users share.
func (c ReadCap) String() string { return base64.StdEncoding.EncodeToString(c[:]) }

// Key identifies the stream's author.
func (c ReadCap) Key() Key { return Key(c[:32]) }

// Index is the position of the capability's box.
func (c ReadCap) Index() Index { return Index(c[32:]) }

// Counter numbers the capability's box. Streams start at a random one.
func (c ReadCap) Counter() uint64 { return binary.LittleEndian.Uint64(c[32:]) }

func (c ReadCap) index() *bacap.MessageBoxIndex {
	return must(bacap.NewEmptyMessageBoxIndexFromBytes(c[32:]))
}

func (c ReadCap) at(index *bacap.MessageBoxIndex) ReadCap {
	copy(c[32:], must(index.MarshalBinary()))
	return c
}

// Advance steps n boxes on, at the cost of a key derivation for each.
func (c ReadCap) Advance(n uint64) ReadCap {
	return c.at(must(c.index().AdvanceIndexTo(c.Counter() + n)))
}

// Mutate derives the stream with the same key and counter but other boxes.
func (c ReadCap) Mutate(salt []byte) ReadCap { return c.at(c.index().MutateKDFState(salt)) }

// soundKey rules out a key off the curve, on which bacap panics, and one of
// small order, whose box IDs repeat: one tombstone would stand at every index.
func (c ReadCap) soundKey() bool {
	key, err := new(edwards25519.Point).SetBytes(c[:32])
	return err == nil && key.MultByCofactor(key).Equal(edwards25519.NewIdentityPoint()) == 0
}

// BoxID names the capability's box. With an unsound key it names one that nobody can write.
func (c ReadCap) BoxID() BoxID {
	if !c.soundKey() {
		return sha256.Sum256(c[:])
	}
	return BoxID(c.index().BoxIDForContext(must(bacap.ReadCapFromBytes(c[:])), bacapContext).Bytes())
}

// Read returns the read capability at the same box.
func (c WriteCap) Read() ReadCap { return ReadCap(c[32:]) }

// At moves to the box of a read capability for the same stream.
func (c WriteCap) At(r ReadCap) WriteCap {
	copy(c[32:], r[:])
	return c
}

// Advance steps n boxes on.
func (c WriteCap) Advance(n uint64) WriteCap { return c.At(c.Read().Advance(n)) }
