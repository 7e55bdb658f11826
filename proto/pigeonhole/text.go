package pigeonhole

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// ParseReadCapText reads a capability as users paste it, in base64 or hex.
func ParseReadCapText(text string) (ReadCap, error) {
	b, err := hex.DecodeString(undecorated(text))
	if err != nil || len(b) == 0 {
		if b, err = DecodeText(text, len(ReadCap{})); err != nil {
			return ReadCap{}, err
		}
	}
	c, err := ParseReadCap(b)
	if err == nil && !c.soundKey() {
		return ReadCap{}, errors.New("its key is not a valid Ed25519 key")
	}
	return c, err
}

// undecorated drops what mail, chat and terminals put in and around a pasted code.
func undecorated(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.In(r, unicode.Cf, unicode.Quotation_Mark) || strings.ContainsRune("`<>│|.,()[]*", r) {
			return -1
		}
		return r
	}, text)
}

var base64Words = regexp.MustCompile(`[\w+/-]+=*|=+`)

// amongWords finds the padded codes of a length in a text. One may be wrapped, but must begin a word.
func amongWords(text string, length int) (codes []string) {
	words := base64Words.FindAllString(text, -1)
	for i, word := range words {
		for code := ""; strings.HasSuffix(word, "=") && i >= 0 && len(code) < length; i-- {
			if code = words[i] + code; len(code) == length && !slices.Contains(codes, code) {
				codes = append(codes, code)
			}
		}
		if len(codes) > 1 {
			break
		}
	}
	return codes
}

// DecodeText reads size bytes of base64 as people paste it: wrapped, spaced,
// quoted, among words, unpadded or in the URL alphabet.
func DecodeText(text string, size int) ([]byte, error) {
	switch codes := amongWords(text, base64.StdEncoding.EncodedLen(size)); len(codes) {
	case 1:
		text = codes[0]
	case 2:
		return nil, errors.New("it holds more than one")
	}
	padded := undecorated(text)
	bare := strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(padded)
	for _, r := range bare {
		if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '+' && r != '/' {
			return nil, fmt.Errorf("it holds %q, which is not a base64 character", r)
		}
	}
	switch want := base64.RawStdEncoding.EncodedLen(size); {
	case bare == "":
		return nil, errors.New("it is empty")
	case len(bare) < want:
		return nil, fmt.Errorf("it has %d characters, which is too few", len(padded))
	case len(bare) > want && len(padded) == base64.StdEncoding.EncodedLen(size):
		return nil, errors.New("its last character is wrong")
	case len(bare) > want:
		return nil, fmt.Errorf("it has %d characters, which is too many", len(padded))
	}
	b, err := base64.RawStdEncoding.Strict().DecodeString(bare)
	if err != nil {
		return nil, errors.New("its last character is wrong")
	}
	return b, nil
}
