package framing

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"os"
	"slices"
	"testing"
)

// decode feeds the stream in pieces of a size.
func decode(d *Decoder, stream []byte, size int) (frames []string) {
	for piece := range slices.Chunk(stream, size) {
		d.Feed(piece, func(frame []byte) { frames = append(frames, string(frame)) })
	}
	return frames
}

func TestFramesMadeByPython(t *testing.T) {
	text, err := os.ReadFile("../../../testdata/reticulum/framing.json")
	if err != nil {
		t.Fatal(err)
	}
	var vectors struct {
		Cases []struct{ Packet, HDLC, KISS string }
	}
	if err := json.Unmarshal(text, &vectors); err != nil || len(vectors.Cases) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for i, c := range vectors.Cases {
		packet, _ := hex.DecodeString(c.Packet)
		asHDLC, asKISS := AppendHDLC(nil, packet), AppendKISS(nil, 0, packet...)
		if hex.EncodeToString(asHDLC) != c.HDLC || hex.EncodeToString(asKISS) != c.KISS {
			t.Errorf("case %d is encoded as %x and %x", i, asHDLC, asKISS)
		}
		for _, size := range []int{1, 7, 4096} {
			if got := decode(NewHDLC(len(packet)), asHDLC, size); !slices.Equal(got, []string{string(packet)}) {
				t.Errorf("case %d, HDLC: %x", i, got)
			}
			if got := decode(NewKISS(len(packet)), asKISS, size); !slices.Equal(got, []string{"\x00" + string(packet)}) {
				t.Errorf("case %d, KISS: %x", i, got)
			}
		}
	}
}

func TestWhatIsSkipped(t *testing.T) {
	for name, c := range map[string]struct {
		decoder *Decoder
		stream  string
		want    []string
	}{
		"a start in mid-frame": {NewHDLC(4), "xy~~ab~", []string{"ab"}},
		"an oversized frame":   {NewHDLC(4), "~abcde~~abcd~", []string{"abcd"}},
		"a dangling escape":    {NewHDLC(4), "~a}~~^~", []string{"a", "^"}},
		"a shared end mark":    {NewKISS(4), "\xc0a\xc0b\xc0", []string{"a", "b"}},
		"a boot message":       {NewPairedKISS(9), "\xc0a\xc0POWERON\xc0b\xc0", []string{"a", "b"}},
	} {
		if got := decode(c.decoder, []byte(c.stream), 2); !slices.Equal(got, c.want) {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

// fuzz checks that no stream gets a frame past the limit, that the size of the
// pieces changes nothing, and that a good frame gets through after any rubbish.
func fuzz(f *testing.F, decoder func() *Decoder, encode func(packet []byte) []byte) {
	f.Add([]byte("~a}^}]~\xc0\x00\xdb\xdc\xdb\xdd\xc0"), []byte("~}\xc0\xdb"))
	f.Add(append([]byte("~\xc0"), bytes.Repeat([]byte("}\xdb"), 80)...), []byte{0})
	f.Fuzz(func(t *testing.T, rubbish, packet []byte) {
		limit := decoder().limit
		if len(packet) == 0 || len(packet) > limit {
			return
		}
		stream := slices.Concat(rubbish, encode(packet), encode(packet))
		frames := decode(decoder(), stream, len(stream))
		if single := decode(decoder(), stream, 1); !slices.Equal(frames, single) {
			t.Fatalf("at once %q, by the byte %q", frames, single)
		}
		if len(frames) == 0 || frames[len(frames)-1] != string(packet) || slices.ContainsFunc(frames, func(f string) bool { return len(f) > limit }) {
			t.Fatalf("got %q", frames)
		}
	})
}

func encodeKISS(frame []byte) []byte { return AppendKISS(nil, frame[0], frame[1:]...) }

func FuzzHDLC(f *testing.F) {
	fuzz(f, func() *Decoder { return NewHDLC(64) }, func(packet []byte) []byte { return AppendHDLC(nil, packet) })
}

func FuzzKISS(f *testing.F) { fuzz(f, func() *Decoder { return NewKISS(64) }, encodeKISS) }

func FuzzPairedKISS(f *testing.F) { fuzz(f, func() *Decoder { return NewPairedKISS(64) }, encodeKISS) }
