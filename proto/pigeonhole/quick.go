package pigeonhole

import (
	"crypto/cipher"
	"encoding/binary"

	"golang.org/x/crypto/blake2b"
	"golang.org/x/crypto/chacha20poly1305"
)

// The AES-GCM-SIV that bacap uses takes a millisecond for a large box. So a stream can have a quick
// twin, which only roost reads. Its boxes are signed as any others, and look the same to a replica,
// but are encrypted by ChaCha20-Poly1305. Other streams start at random counters, and these two at fixed ones.

const (
	quickStart   = 0x726f6f7374 << 16
	quickBoxes   = 1 << 16
	twinnedStart = quickStart + quickBoxes

	// QuickSize is the most data in a box of a quick stream, which also holds its nonce.
	QuickSize = MixnetSize - chacha20poly1305.NonceSize
)

// Twinned returns a stream with the key of c and the secrets of an index, which has a quick twin.
func (c WriteCap) Twinned(index Index) WriteCap {
	at := c.Read()
	copy(at[len(Key{}):], index[:])
	return c.At(at.numbered(twinnedStart))
}

// Twin returns the quick twin of a stream that is at its first box, if it has one, and otherwise the stream.
func (c ReadCap) Twin() (ReadCap, bool) {
	if c.Counter() != twinnedStart {
		return c, false
	}
	return c.Mutate([]byte("roost quick twin")).numbered(quickStart), true
}

func (c ReadCap) numbered(counter uint64) ReadCap {
	binary.LittleEndian.PutUint64(c[len(Key{}):], counter)
	return c
}

func (c ReadCap) quick() bool { return c.Counter()-quickStart < quickBoxes }

func (c ReadCap) quickCipher() cipher.AEAD {
	key := c.Secret("roost quick key")
	return must(chacha20poly1305.New(key[:]))
}

// encryptQuickly derives the nonce from the data, so the same data gives the
// same bytes, and other data in the same place repeats no keystream.
func (c ReadCap) encryptQuickly(data []byte) []byte {
	padded, key := pad(data, QuickSize), c.Secret("roost quick nonce")
	hash := must(blake2b.New(chacha20poly1305.NonceSize, key[:]))
	hash.Write(padded)
	nonce := hash.Sum(nil)
	return c.quickCipher().Seal(nonce, nonce, padded, nil)
}

func (c ReadCap) decryptQuickly(ciphertext []byte) (padded []byte, err error) {
	const nonce = chacha20poly1305.NonceSize
	return c.quickCipher().Open(nil, ciphertext[:nonce], ciphertext[nonce:], nil)
}
