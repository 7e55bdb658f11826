package wire

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func FuzzExtension(f *testing.F) {
	everything := &Extension{
		Previous: Digest{1, 3}, Acked: []Digest{{5, 7}}, Stamp: Stamp{Order: 1 << 40, Lag: 300},
		Further: []Stamp{{Order: 1<<40 + 9, Lag: 2}}, ReplyTo: &Identity{1},
		Reactions: []Reaction{{Identity{2}, "yes"}}, Skipped: []uint64{4}, Began: []uint64{3}, Moved: []uint64{5},
		Fetched: []Fetched{{4, Digest{6}}},
		Name:    "Ada", Left: true, Removals: []Removal{{Prefix{1}, Prefix{2}}}, Salts: []SealedSalt{{9}},
	}
	// Unpadded, this one would have the length of an introduced_at.
	padded := &Extension{Name: strings.Repeat("😀", 23) + "ab"}
	f.Add(everything.bytes(), uint8(1))
	f.Add(padded.bytes(), uint8(0))
	f.Fuzz(func(t *testing.T, b []byte, acks uint8) {
		e := parseExtension(b, int(acks))
		if e == nil {
			return
		}
		if again := parseExtension(e.bytes(), int(acks)); !reflect.DeepEqual(again, e) {
			t.Fatalf("%+v becomes %+v", e, again)
		}
	})
}

// seedsForCompact is the data of boxes that have each compact form, by form.
func seedsForCompact() map[byte][]byte {
	acks := []Ack{{0, 1000}, {9, 1100}}
	e := &Extension{Acked: []Digest{{1, 1}, {2, 3}}, Stamp: Stamp{Order: 1 << 40}}
	data := func(m Message) []byte { return slices.Concat([]byte{Final}, m.Bytes()) }
	return map[byte][]byte{
		formAnything: data(Message{Type: TypePing}),
		formText:     data(Message{Type: TypeText, Texts: []string{"hello"}, Acks: acks, Extension: e}),
		formControl:  data(Message{Type: TypeControl, Acks: acks, Extension: e}),
		formPacked:   data(Message{Type: TypePacked, Texts: []string{"a", "bc"}, Acks: acks, Extension: e}),
	}
}

// checkCompact fails if data has a compact form that is no shorter, or that stands for something else.
func checkCompact(t *testing.T, data []byte) {
	t.Helper()
	compact := Compact(data)
	if compact == nil {
		return
	}
	counters := map[uint8]uint64{}
	if m, err := Parse(data[1:]); err == nil {
		for _, ack := range m.Acks {
			counters[ack.Member] = ack.Counter
		}
	}
	for _, off := range []int64{-127, 0, 127} {
		near := func(index uint8) (uint64, bool) { return counters[index] + uint64(off), true }
		if again := Expand(compact, near); len(compact) >= len(data) || !bytes.Equal(again, data) {
			t.Fatalf("%x is compacted to %x, which with counters off by %d expands to %x", data, compact, off, again)
		}
	}
}

func FuzzCompact(f *testing.F) {
	for _, data := range seedsForCompact() {
		f.Add(data)
	}
	f.Fuzz(checkCompact)
}

func FuzzExpand(f *testing.F) {
	for form, data := range seedsForCompact() {
		compact := Compact(data)
		if compact[0]&formBits != form {
			f.Fatalf("%x does not have form %#x", compact, form)
		}
		f.Add(compact, uint64(1050))
	}
	f.Fuzz(func(t *testing.T, compact []byte, counter uint64) {
		data := Expand(compact, func(uint8) (uint64, bool) { return counter, true })
		if data == nil {
			return
		}
		if Compact(data) == nil {
			t.Fatalf("%x expands to %x, which has no compact form", compact, data)
		}
		checkCompact(t, data)
	})
}
