package pigeonhole

import (
	"crypto/hkdf"
	"encoding/binary"
	"hash"
	"slices"

	"github.com/agl/gcmsiv"
	"golang.org/x/crypto/blake2b"
)

// Opened is a box as its readers keep it. BACAP is deterministic, so this is
// enough to make the author's box again, byte for byte.
type Opened struct {
	At        ReadCap
	Data      []byte
	Signature [64]byte
}

// Sign makes the capability's box, as Seal does, and returns it opened.
func (c WriteCap) Sign(data []byte) Opened { return Opened{c.Read(), data, c.Seal(data).Signature} }

// Box encrypts the data again, at the size that the signature fits. It reports
// false if the stream's author did not sign this data for this place.
func (o Opened) Box() (Box, bool) {
	box := Box{ID: o.At.BoxID(), Signature: o.Signature}
	if o.At.quick() && len(o.Data) <= QuickSize {
		box.Ciphertext = o.At.encryptQuickly(o.Data)
		return box, box.Verify()
	}
	cipher := must(gcmsiv.NewGCMSIV(inContext(o.At.index().CurEncryptionKey)))
	for _, size := range []int{MeshSize, MixnetSize} {
		if len(o.Data) > size {
			continue
		}
		box.Ciphertext = cipher.Seal(nil, box.ID[:12], pad(o.Data, size), box.ID[:])
		if box.Verify() {
			return box, true
		}
	}
	return Box{}, false
}

// inContext derives what a box uses from a secret of its index. bacap does not export that.
func inContext(secret [32]byte) []byte {
	newHash := func() hash.Hash { return must(blake2b.New512(nil)) }
	return must(hkdf.Key(newHash, secret[:], bacapContext, "", 32))
}

func pad(data []byte, size int) []byte {
	padded := make([]byte, lengthPrefix+size)
	binary.BigEndian.PutUint32(padded, uint32(len(data)))
	copy(padded[lengthPrefix:][:len(data)], data)
	return padded
}

// Secret derives a key for some other use, which only the readers of this box share.
func (c ReadCap) Secret(label string) [32]byte {
	return blake2b.Sum256(slices.Concat(c.index().CurEncryptionKey[:], []byte(label)))
}
