package wire

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
)

// ErrForged reports a signature, MAC or access code that does not hold.
var ErrForged = errors.New("not authentic")

// Cipher seals and opens tokens: IV, AES-256-CBC, HMAC-SHA-256.
type Cipher struct {
	block cipher.Block
	mac   hash.Hash
}

// NewCipher takes the MAC key followed by the AES key.
func NewCipher(key [64]byte) *Cipher {
	return &Cipher{block: must(aes.NewCipher(key[32:])), mac: hmac.New(sha256.New, key[:32])}
}

// Agree derives the cipher shared with the holder of an X25519 public key.
func Agree(own *ecdh.PrivateKey, peer []byte, salt [AddressSize]byte) (*Cipher, error) {
	public, err := ecdh.X25519().NewPublicKey(peer)
	if err != nil {
		return nil, ErrMalformed
	}
	secret, err := own.ECDH(public)
	if err != nil {
		return nil, ErrMalformed
	}
	return NewCipher([64]byte(derive(secret, salt[:], 64))), nil
}

// TokenSize is the length of the token of n bytes.
func TokenSize(n int) int { return aes.BlockSize*(n/aes.BlockSize+2) + sha256.Size }

// SealedSize is the length of the link packet that carries n bytes as a token.
func SealedSize(n int) int { return HeaderSize + TokenSize(n) }

// Seal makes a token, drawing its IV from rand.
func (c *Cipher) Seal(rand io.Reader, plain []byte) []byte {
	size := TokenSize(len(plain))
	token := make([]byte, size-sha256.Size, size)
	iv, body := token[:aes.BlockSize], token[aes.BlockSize:]
	must(io.ReadFull(rand, iv))
	for i := copy(body, plain); i < len(body); i++ {
		body[i] = byte(len(body) - len(plain))
	}
	cipher.NewCBCEncrypter(c.block, iv).CryptBlocks(body, body)
	return c.appendMAC(token, token)
}

// Open checks a token and returns its plaintext in a new slice.
func (c *Cipher) Open(token []byte) ([]byte, error) {
	if len(token) < TokenSize(0) || len(token)%aes.BlockSize != 0 {
		return nil, ErrMalformed
	}
	signed := token[:len(token)-sha256.Size]
	if !hmac.Equal(c.appendMAC(nil, signed), token[len(signed):]) {
		return nil, ErrForged
	}
	plain := bytes.Clone(signed[aes.BlockSize:])
	cipher.NewCBCDecrypter(c.block, signed[:aes.BlockSize]).CryptBlocks(plain, plain)
	padding := int(plain[len(plain)-1])
	if padding == 0 || padding > aes.BlockSize {
		return nil, ErrMalformed
	}
	return plain[:len(plain)-padding], nil
}

func (c *Cipher) appendMAC(dst, message []byte) []byte {
	c.mac.Reset()
	c.mac.Write(message)
	return c.mac.Sum(dst)
}
