package pigeonhole

import (
	"bytes"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

var testStream = NewWriteCap(rand.NewChaCha8([32]byte{}))

func TestBoxesThatDoNotOpen(t *testing.T) {
	tampered := testStream.Seal([]byte("hello"))
	tampered.Ciphertext[9] ^= 1
	if tampered.Verify() {
		t.Error("a changed box verifies")
	}
	for want, box := range map[string]Box{
		"does not open":    tampered,
		"this capability":  testStream.Advance(1).Seal([]byte("the next one")),
		"size of 140":      testStream.encrypt(make([]byte, lengthPrefix+MinSize-1)),
		"size of 16385":    testStream.encrypt(make([]byte, lengthPrefix+MaxSize+1)),
		"claims more data": testStream.encrypt(slices.Concat([]byte{0, 0, 1, 1}, make([]byte, MeshSize))),
		"than it holds":    testStream.encrypt(bytes.Repeat([]byte{0xff}, lengthPrefix+MeshSize)),
	} {
		if _, err := testStream.Read().Open(box); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := testStream.Read().Open(testStream.encrypt(make([]byte, lengthPrefix+MaxSize))); err != nil {
		t.Error("the largest box:", err)
	}
}

func TestCapabilitiesAsPasted(t *testing.T) {
	c := testStream.Read()
	text := c.String()
	for _, pasted := range []string{
		"\ufeff" + text + "\r\n",
		"  > " + text[:70] + "\n  > " + text[70:140] + "\n  > " + text[140:],
		"│ " + text[:60] + " │\n│ " + text[60:] + " │",
		"“" + text + "”.",
		strings.NewReplacer("+", "-", "/", "_", "=", "").Replace(text),
		hex.EncodeToString(c[:]),
		strings.ToUpper(hex.EncodeToString(c[:40]) + "\n" + hex.EncodeToString(c[40:])),
	} {
		if got, err := ParseReadCapText(pasted); err != nil || got != c {
			t.Errorf("%q: %v", pasted, err)
		}
	}
}

func withKey(key string) []byte {
	return slices.Concat(must(hex.DecodeString(key+strings.Repeat("0", 64-len(key)))), testStream[64:])
}

func TestCapabilitiesRefused(t *testing.T) {
	c := testStream.Read()
	for _, bad := range []struct {
		bytes []byte
		want  string
	}{
		{nil, "this has 0"},
		{c[:135], "this has 135"},
		{testStream[:], "this has 168"},
		{slices.Concat(c[:32], bytes.Repeat([]byte{0xff}, 8), c[40:]), "no room"},
	} {
		if _, err := ParseReadCap(bad.bytes); err == nil || !strings.Contains(err.Error(), bad.want) {
			t.Errorf("%x: got %v, want %q", bad.bytes, err, bad.want)
		}
	}
}

func TestUnsoundKeysNameAStreamThatStaysEmpty(t *testing.T) {
	// Off the curve, and of order 1, 2 and 4.
	for _, key := range []string{"02", "01", "ec" + strings.Repeat("ff", 30) + "7f", "00"} {
		c, ids := must(ParseReadCap(withKey(key))), map[BoxID]bool{}
		for n := range uint64(9) {
			ids[c.Advance(n).BoxID()] = true
		}
		if _, err := ParseReadCapText(c.String()); err == nil || len(ids) != 9 {
			t.Errorf("key %s: %d IDs for 9 boxes, and pasting it gives %v", key, len(ids), err)
		}
	}
}

func TestEpochs(t *testing.T) {
	for unix, want := range map[int64]struct {
		epoch int64
		left  time.Duration
	}{
		1496275200: {0, EpochLength},
		1496879999: {0, time.Second},
		1496880000: {1, EpochLength},
		1496275199: {-1, time.Second},
		0:          {-2474, EpochLength},
	} {
		if epoch, left := Epoch(time.Unix(unix, 0)); epoch != want.epoch || left != want.left {
			t.Errorf("at %d: epoch %d with %v left, want %v", unix, epoch, left, want)
		}
	}
}

func TestEveryCodeHasItsOwnWords(t *testing.T) {
	seen := map[string]bool{}
	for code := range Code(14) {
		seen[code.String()] = true
	}
	if len(seen) != 14 || AlreadyExists != 10 || Tombstone != 11 || Push != 0x10 {
		t.Errorf("the codes say %v", seen)
	}
}

func FuzzCapability(f *testing.F) {
	c := testStream.Read()
	f.Add(c[:])
	f.Add([]byte(c.String()))
	f.Add([]byte(hex.EncodeToString(c[:])))
	f.Add(withKey("01"))
	f.Fuzz(func(t *testing.T, b []byte) {
		c, err := ParseReadCap(b)
		if err != nil {
			if c, err = ParseReadCapText(string(b)); err != nil {
				if strings.ContainsAny(err.Error(), "\n\x1b") {
					t.Fatalf("the refusal is %q", err)
				}
				return
			}
		}
		if c.BoxID() == c.Advance(1).BoxID() || c.BoxID() == c.Mutate(b).BoxID() {
			t.Fatal("two boxes have one ID")
		}
	})
}

// FuzzOpen plays an author who signs anything.
func FuzzOpen(f *testing.F) {
	f.Add(make([]byte, lengthPrefix+MeshSize))
	f.Add(slices.Concat([]byte{0, 0, 0, MinSize}, make([]byte, MinSize)))
	f.Add([]byte{0xff})
	f.Fuzz(func(t *testing.T, padded []byte) {
		data, err := testStream.Read().Open(testStream.encrypt(padded))
		if err == nil && !bytes.HasPrefix(padded[lengthPrefix:], data) {
			t.Fatalf("opened to %x", data)
		}
	})
}
