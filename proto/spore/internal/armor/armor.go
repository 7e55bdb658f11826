// Package armor writes envelopes as text that survives paper, mail and chat (Page 2, shape 3).
package armor

import (
	"bytes"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"iter"
	"strings"
	"unicode"
)

const opening = "~S1."

var encoding = base32.StdEncoding.WithPadding(base32.NoPadding)

// Checksum guards an envelope, as sent, on a carrier that has no check of its own.
func Checksum(wire []byte) []byte {
	sum := sha256.Sum256(wire)
	return sum[:4]
}

// Encode armors one envelope, on one line.
func Encode(wire []byte) string {
	return opening + encoding.EncodeToString(wire) + "." + encoding.EncodeToString(Checksum(wire)) + "~"
}

// A Block is one piece of armor found in a text.
type Block struct {
	Line int // where it starts, from 1
	Wire []byte
	Err  error
}

// Scan finds all armor in text, whatever surrounds it. Letter case, white space and the ">" of
// quoted mail are ignored, even inside the opening mark. A damaged block hides no other.
func Scan(text []byte) iter.Seq[Block] {
	return func(yield func(Block) bool) {
		var block []byte // from the last tilde on
		line, start := 1, 1
		for _, r := range string(text) + "~" {
			switch {
			case r == '\n':
				line++
			case unicode.IsSpace(r) || r == '>':
			case r == '~':
				if body, ok := bytes.CutPrefix(block, []byte(opening)); ok {
					wire, err := decode(string(body))
					if !yield(Block{start, wire, err}) {
						return
					}
				}
				block, start = append(block[:0], '~'), line
			default:
				block = append(block, byte(min(unicode.ToUpper(r), unicode.MaxASCII)))
			}
		}
	}
}

func decode(body string) ([]byte, error) {
	data, sum, ok := strings.Cut(body, ".")
	if !ok {
		return nil, errors.New("it is cut short before its checksum")
	}
	wire, err := encoding.DecodeString(data)
	if err != nil {
		return nil, errors.New("it holds a character other than A to Z and 2 to 7")
	}
	if sum != encoding.EncodeToString(Checksum(wire)) {
		return nil, errors.New("its checksum does not match; look for a wrong or missing letter")
	}
	return wire, nil
}
