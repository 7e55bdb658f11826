package fountain

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"roost/proto/spore/internal/envelope"
)

func TestAnySufficientSubsetDecodes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		e := envelope.Envelope{Hops: 3, Payload: make([]byte, random.IntN(20_000))}
		for i := range e.Payload {
			e.Payload[i] = byte(random.Int())
		}
		fragments := Split(e, 199, MaxCount)
		random.Shuffle(len(fragments), func(i, j int) { fragments[i], fragments[j] = fragments[j], fragments[i] })
		var d Decoder
		for used, fragment := range fragments {
			piece, _ := Parse(fragment.Payload)
			if d.Add(piece); d.Rank() == piece.Count {
				if got, ok := d.Solve(piece.Set); !ok || !bytes.Equal(got.Wire(), e.Wire()) {
					t.Fatal("decoded wrongly")
				}
				break
			}
			if used > piece.Count+20 {
				t.Fatalf("%d fragments did not decode %d chunks", used, piece.Count)
			}
		}
	}
	if Split(envelope.Envelope{Payload: make([]byte, 255)}, 1, 0) != nil {
		t.Error("more chunks than the index can count")
	}
}

func FuzzFragments(f *testing.F) {
	var stream []byte
	for _, fragment := range Split(envelope.Envelope{Payload: []byte("a short original")}, 12, 4)[1:] {
		stream = append(stream, fragment.Payload...)
	}
	f.Add(stream, uint8(headerSize+12))
	f.Fuzz(func(t *testing.T, stream []byte, size uint8) {
		sets := map[Set]*Decoder{}
		for payload := range slices.Chunk(stream, max(1, int(size))) {
			piece, ok := Parse(payload)
			if !ok {
				continue
			}
			if sets[piece.Set] == nil {
				sets[piece.Set] = &Decoder{}
			}
			d := sets[piece.Set]
			if d.Add(piece) && d.Rank() == piece.Count {
				d.Solve(piece.Set)
			}
			if d.Rank() > piece.Count {
				t.Fatal("more rows than chunks")
			}
		}
	})
}
