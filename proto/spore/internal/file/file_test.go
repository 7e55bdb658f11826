package file

import (
	"bytes"
	"errors"
	"path/filepath"
	"testing"

	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/seal"
)

func getter(parts []envelope.Envelope) func(envelope.ID) ([]byte, bool) {
	held := map[envelope.ID][]byte{}
	for _, part := range parts {
		held[part.ID()] = part.Payload
	}
	return func(id envelope.ID) ([]byte, bool) { return held[id], held[id] != nil }
}

func TestDeepTreeFitsRadioFramesAndRefusesLies(t *testing.T) {
	data, key := bytes.Repeat([]byte("deep"), 70_000), &seal.Key{1}
	root, parts := Build(Manifest{ChunkSize: 180}, data, key, 1)
	get := getter(parts)
	if got, err := Read(root, key, get); err != nil || !bytes.Equal(got, data) || root.Depth != 3 {
		t.Fatalf("depth %d: %v", root.Depth, err)
	}
	for _, part := range parts {
		if part.Size() > 235 || !IsPart(part) {
			t.Fatalf("a part of %d bytes", part.Size())
		}
	}
	if _, err := Read(root, key, getter(parts[1:])); !errors.Is(err, ErrIncomplete) {
		t.Errorf("a missing chunk: %v", err)
	}
	for name, lie := range map[string]func(*Manifest){
		"longer":   func(m *Manifest) { m.Length++ },
		"shorter":  func(m *Manifest) { m.Length-- },
		"depth":    func(m *Manifest) { m.Depth-- },
		"repeated": func(m *Manifest) { m.IDs = []envelope.ID{m.IDs[0], m.IDs[0]} },
	} {
		m := root
		lie(&m)
		if _, err := Read(m, key, get); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzManifest(f *testing.F) {
	root, parts := Build(Manifest{ChunkSize: 32, Name: "../name"}, make([]byte, 200), nil, 1)
	get := getter(parts)
	f.Add(root.Encode())
	f.Add(parts[7].Payload)
	root.Header = EncodeHeader(seal.Key{}, `C:\real`)
	f.Add(root.Encode())
	f.Fuzz(func(t *testing.T, payload []byte) {
		m, ok := ParseManifest(payload)
		if !ok {
			return
		}
		if !bytes.Equal(m.Encode(), payload) {
			t.Fatal("two encodings of one manifest")
		}
		_, real, _ := ParseHeader(m.Header)
		for _, name := range []string{SafeName(m.Name), SafeName(real)} {
			if !filepath.IsLocal(name) || filepath.Base(name) != name || name[0] == '.' {
				t.Fatalf("unsafe name %q", name)
			}
		}
		if data, err := Read(m, nil, get); err == nil && uint64(len(data)) != m.Length {
			t.Fatal("read the wrong length")
		}
	})
}
