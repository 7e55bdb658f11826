package envelope

import (
	"bytes"
	"crypto/ed25519"
	"slices"
	"testing"
)

func FuzzEnvelope(f *testing.F) {
	e := Envelope{Flags: Flood, Hops: 16, Expiry: 1 << 31, Payload: []byte("post")}
	f.Add(e.Wire())
	f.Add(e.Sign(ed25519.NewKeyFromSeed(make([]byte, 32))).Wire())
	f.Fuzz(func(t *testing.T, b []byte) {
		e, rest, err := Next(b)
		if err != nil {
			return
		}
		if !bytes.Equal(slices.Concat(e.Wire(), rest), b) || e.Size()+len(rest) != len(b) {
			t.Fatal("two encodings of one envelope")
		}
		if _, err := Parse(b[:e.Size()-1]); err == nil {
			t.Fatal("a truncated envelope parsed")
		}
		id, verifies := e.ID(), e.Verify(e.Src)
		if e.Hops++; e.ID() != id || e.Verify(e.Src) != verifies {
			t.Fatal("hops are hashed or signed")
		}
	})
}

func TestBeaconLayouts(t *testing.T) {
	prekey, topic := bytes.Repeat([]byte{9}, 32), []byte("8 bytes!")
	for name, lists := range map[string][]byte{
		"the reference's":     slices.Concat([]byte{0, 1}, topic, []byte{0}),
		"with a path":         slices.Concat([]byte{0, 1}, topic, []byte{1}, make([]byte, 10)),
		"the specification's": slices.Concat([]byte{1}, topic, []byte{0}),
	} {
		b, ok := ParseBeacon(slices.Concat(prekey, lists, []byte("a\x1bda")))
		if !ok || b.Name != "ada" || !slices.Equal(b.Topics, []Address{Address(topic)}) {
			t.Errorf("%s: %+v", name, b)
		}
	}
}

func FuzzBeacon(f *testing.F) {
	f.Add(Beacon{Busy: 3, Topics: []Address{{1}, {2}}, Name: "ada"}.Encode())
	f.Fuzz(func(t *testing.T, payload []byte) {
		b, ok := ParseBeacon(payload)
		if again, _ := ParseBeacon(b.Encode()); ok && (!slices.Equal(again.Topics, b.Topics) || len([]rune(b.Name)) > maxNameRunes) {
			t.Fatalf("%+v became %+v", b, again)
		}
	})
}
