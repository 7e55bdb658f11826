package sim

import (
	"crypto/sha3"
	"crypto/subtle"
	"io"
)

// quickExchange stands in for CTIDH, which takes over two seconds a join. Its
// keys have the same size, so the airtime is the same. It keeps nothing secret.
type quickExchange struct{}

func (quickExchange) NewKey(rand io.Reader) (secret, public []byte) {
	key := make([]byte, 128)
	_, _ = io.ReadFull(rand, key) // a seeded stream has no end
	return key, key
}

func (quickExchange) Derive(secret, public []byte) ([]byte, error) {
	both := make([]byte, len(secret))
	subtle.XORBytes(both, secret, public)
	return sha3.SumSHAKE256(both, len(both)), nil
}
