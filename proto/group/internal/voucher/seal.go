package voucher

import (
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/sha3"
	"errors"
	"hash"
	"io"
	"slices"

	"codeberg.org/vula/highctidh/src/ctidh1024"
	"golang.org/x/crypto/blake2b"
	"golang.org/x/crypto/chacha20poly1305"
	"golang.org/x/crypto/nacl/secretbox"

	"roost/proto/group/internal/wire"
)

// The hybrid's keys have the X25519 half first, despite its name.
const (
	publicSize = 32 + 128
	sealLabel  = "hpqc-nike-sealedbox-v1\x00\x10CTIDH1024-X25519"
)

// Exchange is the post-quantum half of the seal. Each step takes about 0.6 s.
type Exchange interface {
	NewKey(rand io.Reader) (secret, public []byte)
	Derive(secret, public []byte) ([]byte, error)
}

// CTIDH is the Exchange on the wire.
type CTIDH struct{}

// NewKey makes a key pair.
func (CTIDH) NewKey(rand io.Reader) (secret, public []byte) {
	private, pub := ctidh1024.GenerateKeyPairWithRNG(rand)
	return private.Bytes(), pub.Bytes()
}

var errBadKey = errors.New("its seal key is not valid")

// Derive agrees on a secret. The library panics on a key that FromBytes has not checked.
func (CTIDH) Derive(secret, public []byte) ([]byte, error) {
	private, pub := ctidh1024.NewEmptyPrivateKey(), ctidh1024.NewEmptyPublicKey()
	if allZero(public) || private.FromBytes(secret) != nil || pub.FromBytes(public) != nil {
		return nil, errBadKey
	}
	return private.DeriveSecret(pub), nil
}

func allZero(b []byte) bool { return !slices.ContainsFunc(b, func(c byte) bool { return c != 0 }) }

// Keys is a hybrid key pair. The public half is kept because it is slow to derive.
type Keys struct {
	Secret, Public []byte
}

func expand(seed []byte) io.Reader {
	stream := sha3.NewSHAKE256()
	_, _ = stream.Write(seed) // a hash takes all that it is given
	return stream
}

func take(stream io.Reader, n int) []byte {
	b := make([]byte, n)
	_, _ = io.ReadFull(stream, b) // SHAKE has no end
	return b
}

// NewKeys derives a key pair from a random seed.
func NewKeys(x Exchange, seed []byte) Keys { return newKeys(x, expand(seed)) }

func newKeys(x Exchange, stream io.Reader) Keys {
	classical, _ := ecdh.X25519().NewPrivateKey(take(stream, 32)) // any 32 bytes are a key
	secret, public := x.NewKey(stream)
	return Keys{slices.Concat(classical.Bytes(), secret), slices.Concat(classical.PublicKey().Bytes(), public)}
}

func (k Keys) derive(x Exchange, public []byte) ([]byte, error) {
	private, _ := ecdh.X25519().NewPrivateKey(k.Secret[:32])
	peer, _ := ecdh.X25519().NewPublicKey(public[:32])
	classical, err := private.ECDH(peer) // refuses an all-zero result
	if err != nil {
		return nil, errBadKey
	}
	quantum, err := x.Derive(k.Secret[32:], public[32:])
	if err != nil || allZero(quantum) {
		return nil, errBadKey
	}
	return slices.Concat(classical, quantum), nil
}

func boxKey(shared, ephemeral, recipient []byte) (*[32]byte, *[24]byte) {
	newHash := func() hash.Hash {
		h, _ := blake2b.New256(nil) // fails only on a long key
		return h
	}
	okm, _ := hkdf.Key(newHash, shared, nil, sealLabel+string(ephemeral)+string(recipient), 56)
	return (*[32]byte)(okm), (*[24]byte)(okm[32:])
}

// longSealed is the MKEM ciphertext of the long form, in canonical order.
type longSealed struct {
	Envelope           []byte
	DEKCiphertexts     [][]byte
	EphemeralPublicKey []byte
}

func sealLong(stream io.Reader, shared, ephemeral, plaintext []byte) []byte {
	encrypt := func(key, plaintext []byte) []byte {
		aead, _ := chacha20poly1305.New(key) // the key has 32 bytes
		nonce := take(stream, aead.NonceSize())
		return aead.Seal(nonce, nonce, plaintext, nil)
	}
	messageKey, wrapping := take(stream, 32), blake2b.Sum256(shared)
	return wire.Marshal(longSealed{encrypt(messageKey, plaintext), [][]byte{encrypt(wrapping[:], messageKey)}, ephemeral})
}

// Seal answers a request with the members and the salt for the newcomer's
// stream. The seed must be random.
func (r *Request) Seal(x Exchange, seed, replyWho, salt []byte) ([]byte, error) {
	stream := expand(seed)
	ephemeral := newKeys(x, stream)
	shared, err := ephemeral.derive(x, r.SealKey)
	if err != nil {
		return nil, err
	}
	if r.Long {
		return sealLong(stream, shared, ephemeral.Public, wire.Marshal(struct{ WhoReply, VoucherSalt []byte }{replyWho, salt})), nil
	}
	key, nonce := boxKey(shared, ephemeral.Public, r.SealKey)
	return secretbox.Seal(ephemeral.Public, wire.Marshal([][]byte{replyWho, salt}), nonce, key), nil
}

// Open reads the answer to a voucher that we minted.
func (k Keys) Open(x Exchange, sealed []byte) (replyWho, salt []byte, err error) {
	if len(sealed) < publicSize+secretbox.Overhead {
		return nil, nil, errors.New("it is too short")
	}
	shared, err := k.derive(x, sealed[:publicSize])
	if err != nil {
		return nil, nil, err
	}
	key, nonce := boxKey(shared, sealed[:publicSize], k.Public)
	plaintext, ok := secretbox.Open(nil, sealed[publicSize:], nonce, key)
	var parts [][]byte
	if !ok || wire.Unmarshal(plaintext, &parts) != nil || len(parts) != 2 || len(parts[1]) != 32 {
		return nil, nil, errors.New("it does not open with our key")
	}
	return parts[0], parts[1], nil
}
