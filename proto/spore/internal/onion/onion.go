// Package onion wraps envelopes in sealed layers for mixes to peel (§9).
package onion

import (
	"io"

	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/seal"
)

const (
	tag          = 'O'
	largestClass = 4096
)

// A Hop is whom a layer is addressed and sealed to.
type Hop struct {
	Dest   envelope.Address
	Prekey seal.Key
}

func class(size int) int {
	for _, class := range []int{256, 1024} {
		if size <= class {
			return class
		}
	}
	return (size + largestClass - 1) / largestClass * largestClass
}

// Size is the length of an envelope of the given length inside so many layers.
func Size(length, layers int) int {
	for range layers {
		length = envelope.Overhead + seal.Overhead + class(1+length)
	}
	return length
}

func layer(random io.Reader, hop Hop, expiry uint32, plaintext []byte) envelope.Envelope {
	return envelope.Envelope{
		Flags: envelope.Encrypted | envelope.Flood, Hops: envelope.MaxHops, Expiry: expiry, Dest: hop.Dest,
		Payload: seal.To(random, hop.Prekey, plaintext),
	}
}

// Wrap adds one unsigned, padded layer.
func Wrap(random io.Reader, inner envelope.Envelope, hop Hop, expiry uint32) envelope.Envelope {
	padded := make([]byte, class(1+inner.Size()))
	padded[0] = tag
	copy(padded[1:], inner.Wire())
	return layer(random, hop, expiry, padded)
}

// Decoy looks like the smallest layer, and opens for nobody.
func Decoy(random io.Reader, dest envelope.Address, expiry uint32) envelope.Envelope {
	return layer(random, Hop{dest, seal.NewPair(random).Public}, expiry, make([]byte, class(0)))
}

// Peel finds the envelope in an opened layer. Without one, the first byte was just the letter O.
func Peel(plaintext []byte) (envelope.Envelope, bool) {
	if len(plaintext) == 0 || plaintext[0] != tag {
		return envelope.Envelope{}, false
	}
	inner, _, err := envelope.Next(plaintext[1:])
	return inner, err == nil
}
