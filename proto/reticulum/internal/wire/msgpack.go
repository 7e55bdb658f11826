package wire

import (
	"bytes"

	"github.com/vmihailenco/msgpack/v5"
)

// Pack encodes values one after another. Pass a slice for an array.
func Pack(values ...any) []byte {
	var packed bytes.Buffer
	encoder := msgpack.GetEncoder()
	defer msgpack.PutEncoder(encoder)
	encoder.Reset(&packed)
	encoder.UseCompactInts(true)
	must(0, encoder.EncodeMulti(values...))
	return packed.Bytes()
}

// Unpacker reads msgpack from a peer. It allocates nothing on the word of a
// length field, and keeps its first error for Err.
type Unpacker struct {
	data    []byte
	rest    bytes.Reader
	decoder *msgpack.Decoder
	failed  bool
}

// Unpack starts reading data.
func Unpack(data []byte) *Unpacker {
	u := &Unpacker{data: data}
	u.rest.Reset(data)
	u.decoder = msgpack.NewDecoder(&u.rest)
	return u
}

// Err reports whether everything read so far was as expected.
func (u *Unpacker) Err() error {
	if u.failed {
		return ErrMalformed
	}
	return nil
}

func (u *Unpacker) expect(ok bool) bool {
	u.failed = u.failed || !ok
	return !u.failed
}

// Array reads the head of an array that must have n elements.
func (u *Unpacker) Array(n int) {
	length, err := u.decoder.DecodeArrayLen()
	u.expect(err == nil && length == n)
}

// Map reads the head of a map and returns its number of keys.
func (u *Unpacker) Map() int {
	length, err := u.decoder.DecodeMapLen()
	if !u.expect(err == nil && length >= 0 && length <= u.rest.Len()) {
		return 0
	}
	return length
}

// Count reads an integer from 0 to 2^31 - 1.
func (u *Unpacker) Count() int {
	n, err := u.decoder.DecodeInt64()
	if !u.expect(err == nil && n >= 0 && n < 1<<31) {
		return 0
	}
	return int(n)
}

// Number reads a float or an integer.
func (u *Unpacker) Number() float64 {
	n, err := u.decoder.DecodeFloat64()
	u.expect(err == nil)
	return n
}

// Bytes reads a bin, a str or a nil.
func (u *Unpacker) Bytes() []byte {
	length, err := u.decoder.DecodeBytesLen()
	if !u.expect(err == nil && length <= u.rest.Len()) || length < 0 {
		return nil
	}
	rest := u.data[len(u.data)-u.rest.Len():]
	u.rest.Reset(rest[length:])
	return rest[:length:length]
}

// Fill reads a bin of exactly len(dst) bytes.
func (u *Unpacker) Fill(dst []byte) {
	if b := u.Bytes(); u.expect(len(b) == len(dst)) {
		copy(dst, b)
	}
}

// Skip passes over one value. Use it on single packets only, whose size bounds
// the nesting.
func (u *Unpacker) Skip() { u.expect(u.decoder.Skip() == nil) }
