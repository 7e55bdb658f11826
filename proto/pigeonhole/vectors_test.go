package pigeonhole

import (
	"bytes"
	"crypto/sha3"
	"slices"
	"testing"

	"github.com/katzenpost/hpqc/bacap"

	"roost/internal/vectors"
)

func joined(b Box) []byte { return slices.Concat(b.ID[:], b.Signature[:], b.Ciphertext) }

func TestBoxesRecordedFromPython(t *testing.T) {
	var v struct {
		Seed, Salt, Mutated vectors.Hex
		WriteCap            vectors.Hex `json:"write_cap"`
		Boxes               []struct {
			Advance   uint64
			Size      int
			Data, Box vectors.Hex
		}
	}
	vectors.Recorded(t, "boxes.json", &v)
	seed := sha3.NewSHAKE256()
	must(seed.Write(v.Seed))
	stream := NewWriteCap(seed)
	vectors.Same(t, "the capability", stream[:], v.WriteCap)
	mutated := stream.At(stream.Read().Mutate(v.Salt))
	vectors.Same(t, "the mutated capability", mutated[:], v.Mutated)
	for _, c := range v.Boxes {
		at := stream.Advance(c.Advance)
		theirs := Box{BoxID(c.Box), [64]byte(c.Box[32:]), c.Box[96:]}
		if !theirs.Verify() || theirs.ID != at.Read().BoxID() || theirs.Tombstone() != (c.Size == 0) {
			t.Errorf("box %d is not recognised", c.Advance)
		}
		switch c.Size {
		case 0:
			vectors.Same(t, "the tombstone", joined(at.Tombstone()), c.Box)
			continue
		case MeshSize, MixnetSize:
			vectors.Same(t, "the box", joined(at.Seal(c.Data)), c.Box)
		}
		if data, err := at.Read().Open(theirs); err != nil || !bytes.Equal(data, c.Data) || theirs.Size() != c.Size {
			t.Errorf("box %d of size %d opens to %q, %v", c.Advance, theirs.Size(), data, err)
		}
	}
}

type bacapCase struct {
	Name       string
	WriteCap   vectors.Hex `json:"writecap_hex"`
	Advance    uint64      `json:"advance_by"`
	Context    vectors.Hex `json:"ctx_hex"`
	UseContext bool        `json:"use_context"`
	Plaintext  vectors.Hex `json:"plaintext_hex"`
	ID         vectors.Hex `json:"expected_box_id_hex"`
	Ciphertext vectors.Hex `json:"expected_ciphertext_hex"`
	Signature  vectors.Hex `json:"expected_signature_hex"`

	From  vectors.Hex `json:"initial_index_hex"`
	To    uint64      `json:"advance_to"`
	Index vectors.Hex `json:"expected_index_hex"`

	Salt         vectors.Hex `json:"salt_hex"`
	ReadContext  vectors.Hex `json:"read_ctx_hex"`
	MutatedIndex vectors.Hex `json:"expected_mutated_index_hex"`
	MutatedID    vectors.Hex `json:"expected_mutated_box_id_hex"`
}

func (c bacapCase) at() WriteCap { return WriteCap(c.WriteCap).Advance(c.Advance) }

// Most of upstream's BACAP vectors use contexts of their own, and no padding.
func TestUpstreamBACAPVectors(t *testing.T) {
	defer func(ours []byte) { bacapContext = ours }(bacapContext)
	for file, check := range map[string]func(*testing.T, bacapCase){
		"bacap_message_box_index.json": func(t *testing.T, c bacapCase) {
			from := ReadCap(slices.Concat(make([]byte, 32), c.From))
			index := from.Advance(c.To - from.Counter()).Index()
			vectors.Same(t, c.Name, index[:], c.Index)
		},
		"bacap_box_id.json": func(t *testing.T, c bacapCase) {
			id := c.at().Read().BoxID()
			if !c.UseContext {
				id = BoxID(must(bacap.NewWriteCapFromBytes(c.WriteCap)).DeriveBoxID(c.at().Read().index()).Bytes())
			}
			vectors.Same(t, c.Name, id[:], c.ID)
		},
		"bacap_encrypt.json": func(t *testing.T, c bacapCase) {
			vectors.Same(t, c.Name, joined(c.at().encrypt(c.Plaintext)), slices.Concat(c.ID, c.Signature, c.Ciphertext))
		},
		"bacap_tombstone.json": func(t *testing.T, c bacapCase) {
			vectors.Same(t, c.Name, joined(c.at().Tombstone()), slices.Concat(c.ID, c.Signature))
		},
		"bacap_mutate_kdf_state.json": func(t *testing.T, c bacapCase) {
			bacapContext = c.ReadContext
			mutated := c.at().Read().Mutate(c.Salt)
			id := mutated.BoxID()
			vectors.Same(t, c.Name, slices.Concat(mutated[32:], id[:]), slices.Concat(c.MutatedIndex, c.MutatedID))
		},
	} {
		t.Run(file, func(t *testing.T) {
			var v struct{ Vectors []bacapCase }
			vectors.Upstream(t, file, &v)
			vectors.Each(t, v.Vectors, func(c bacapCase) {
				bacapContext = c.Context
				check(t, c)
			})
		})
	}
}
