package wire

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"roost/internal/vectors"
	"roost/proto/pigeonhole"
)

func capOf(n byte) pigeonhole.ReadCap {
	return pigeonhole.NewWriteCap(rand.NewChaCha8([32]byte{n})).Read()
}

var (
	ada     = capOf(1)
	hash    = "\x58\x20" + strings.Repeat("\x00", 32)
	adaCBOR = "\x58\x88" + string(ada[:])
)

func parsed(t *testing.T, b []byte) *Message {
	t.Helper()
	m, err := Parse(b)
	if err != nil {
		t.Fatalf("%x: %v", b, err)
	}
	return m
}

// written holds messages as bytes laid out from the protocol, not by our encoder.
var written = map[string]Message{
	"\x84\x04" + hash + "\x00\x62hi":              {Version: 4, Texts: []string{"hi"}},
	"\x84\x05" + hash + "\x0c\x82\x61a\x60":       {Version: 5, Type: TypePacked, Texts: []string{"a", ""}},
	"\x84\x04" + hash + "\x0b\xf6":                {Version: 4, Type: TypePing},
	"\x84\x04" + hash + "\x02\x83\x41d\x61k\x61n": {Version: 4, Type: TypeFile, File: &File{[]byte("d"), "k", "n"}},
	"\x86\x04" + hash + "\x01\x82\x63ada" + adaCBOR + "\xf6\x41\x05": {
		Version: 4, Type: TypeIntroduction, Person: &Person{"ada", ada}, Numbers: &Numbers{First: 5},
	},
	"\x85\x04" + hash + "\x0a\xf6\x52\x01\xa0\x07\x00\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00": {
		Version: 4, Type: TypeControl, Acks: []Ack{{0, 7}, {2, 256}},
	},
	"\x87\x04" + hash + "\x0a\xf6\x4a\x00\x09\x01\x00\x00\x00\x00\x00\x00\x00\x49\x03abcdefgh\x58\x69\x02" + string(ada[32:]): {
		Version: 4, Type: TypeControl, Acks: []Ack{{9, 1}}, Numbers: &Numbers{3, []Prefix{Prefix([]byte("abcdefgh"))}}, IntroducedAt: &IntroducedAt{2, ada.Index()},
	},
}

func TestMessages(t *testing.T) {
	for encoded, m := range written {
		vectors.Same(t, "the message", m.Bytes(), []byte(encoded))
		if got := parsed(t, []byte(encoded)); !reflect.DeepEqual(*got, m) {
			t.Errorf("read %+v, want %+v", got, m)
		}
	}
	if full := (&Message{Texts: []string{strings.Repeat("x", 216)}}).Bytes(); len(full) != PieceSize {
		t.Errorf("216 bytes of text take %d", len(full))
	}
}

type keyed = map[string]any

func version3(fields keyed) []byte {
	fields["version"], fields["membership_hash"] = 3, make([]byte, 32)
	return Marshal(fields)
}

func TestVersion3(t *testing.T) {
	for _, c := range []struct {
		fields keyed
		want   Message
	}{
		{keyed{"text": "hi", "unknown": 1, "acks": nil}, Message{Texts: []string{"hi"}}},
		{keyed{"msg_type": 10, "numbers": []byte{4}}, Message{Type: TypeControl, Numbers: &Numbers{First: 4}}},
		{keyed{"introduction": keyed{"display_name": "ada", "read_cap": ada[:]}}, Message{Type: TypeIntroduction, Person: &Person{"ada", ada}}},
		{keyed{"file_upload": keyed{"payload": []byte("d"), "filetype": "k", "basename": "n"}}, Message{Type: TypeFile, File: &File{[]byte("d"), "k", "n"}}},
		{keyed{"who": keyed{}}, Message{Type: 3}},
	} {
		c.want.Version = 3
		if got := parsed(t, version3(c.fields)); !reflect.DeepEqual(*got, c.want) {
			t.Errorf("%v is read as %+v", c.fields, got)
		}
	}
}

func TestMessagesRefused(t *testing.T) {
	for encoded, newer := range map[string]bool{
		"\x84\x06" + hash + "\x00\x60":                     true,
		"\x84\x05" + hash + "\x0d\x60":                     true,
		"\x84\x04" + hash + "\x0c\x81\x60":                 true,
		"\x84\x03" + hash + "\x00\x60":                     false,
		"\x83\x04" + hash + "\x00":                         false,
		"\x88\x04" + hash + "\x00\x60\xf6\xf6\xf6\xf6":     false,
		"\x84\x04\x40\x00\x60":                             false,
		"\x84\x04" + hash + "\x00\xf6":                     false,
		"\x84\x04" + hash + "\x00\x61\xff":                 false, // not UTF-8
		"\x84\x04" + hash + "\x0a\x60":                     false,
		"\x84\x05" + hash + "\x0c\x80":                     false,
		"\x85\x04" + hash + "\x00\x60\x81\x00":             false,
		"\x84\x04" + hash + "\x01\x82\x60" + adaCBOR:       false,
		"\x84\x04" + hash + "\x02\x83\x5a\xff\xff\xff\xff": false,
		strings.Repeat("\x81", 1000):                       false,
	} {
		if _, err := Parse([]byte(encoded)); err == nil || errors.As(err, new(*UnsupportedError)) != newer {
			t.Errorf("%.60x: %v", encoded, err)
		}
	}
}

func TestMalformedExtrasCountAsAbsent(t *testing.T) {
	counters := strings.Repeat("\x00", 16)
	for _, extras := range [][]any{
		{[]byte("\x01\x02\x01" + counters)}, // a list that descends
		{[]byte("\x01\xe0" + counters)},     // three bits for two acks
		{[]byte("\x01" + counters)},
		{nil, []byte("\x00abc")},
		{nil, []byte("\xffabcdefghijklmnop")},
		{nil, []byte("\x00abcdefghabcdefgh")},
		{nil, nil, make([]byte, 104)},
	} {
		m := parsed(t, Marshal(append([]any{4, make([]byte, 32), 0, "hi"}, extras...)))
		if !reflect.DeepEqual(*m, Message{Version: 4, Texts: []string{"hi"}}) {
			t.Errorf("%q is read as %+v", extras, m)
		}
	}
}

func TestMembershipHash(t *testing.T) {
	got := MembershipHash([]pigeonhole.Key{{2}, {1}, {2}})
	// By Python's hashlib.
	vectors.Same(t, "the hash", got[:], unhex("bd3d2803002e5cbc4c8da935a838c479a4e67b8f44b9ccfd6130e91336c93027"))
}

func TestLongMessages(t *testing.T) {
	message := bytes.Repeat([]byte{7}, 2*PieceSize)
	if Pieces(len(message)) != 2 || Pieces(len(message)+1) != 3 || Piece(message, 0)[0] != 'C' || Piece(message, 1)[0] != 'F' || len(Piece(message, 1)) != 256 {
		t.Error("a message of exactly two pieces is cut otherwise")
	}
	vectors.Same(t, "the pointer", PointerTo(258, ada), slices.Concat([]byte("I\x00\x00\x01\x02"), ada[:]))
	for want, pointer := range map[uint32][]byte{258: PointerTo(258, ada)[1:], 0: ada[:]} {
		if pieces, at, err := ParsePointer(pointer); pieces != want || at != ada || err != nil {
			t.Errorf("read %d pieces, %v", pieces, err)
		}
	}
}

// groupOf is a group as one inductor who added everyone knows it.
func groupOf(members int) *ReplyWho {
	r := &ReplyWho{}
	var roster []RosterEntry
	for i := range uint8(members) {
		r.Places, roster = append(r.Places, &Person{"ten letter", capOf(i)}), append(roster, RosterEntry{Index: i, Place: &i})
		if i > 0 {
			r.Introductions = append(r.Introductions, PastIntroduction{Box: ada[32:], Member: i})
		}
	}
	r.Rosters = slices.Repeat([][]RosterEntry{roster}, members)
	return r
}

func TestReplyWhoHasTheSpecifiedSizes(t *testing.T) {
	for members, size := range map[int]int{1: 160, 2: 429, 5: 1272, 10: 2797} {
		r := groupOf(members)
		if got := len(r.Bytes(false)); got != size {
			t.Errorf("%d members take %d bytes, want %d", members, got, size)
		}
		for _, long := range []bool{false, true} {
			if got, err := ParseReplyWho(r.Bytes(long)); err != nil || !reflect.DeepEqual(got, r) {
				t.Errorf("%d members are read as %+v, %v", members, got, err)
			}
		}
	}
}

func TestReplyWhoRefused(t *testing.T) {
	one, two, none := []any{"ada", ada[:]}, []any{"bo", slices.Clone(new(capOf(2))[:])}, []any{}
	for name, fields := range map[string][]any{
		"nobody":              {none},
		"a key twice":         {[]any{one, one}},
		"a bad name":          {[]any{[]any{"", ada[:]}}},
		"a wrong newcomer":    {[]any{one}, []any{nil}, none, 0, 2},
		"too few rosters":     {[]any{one, two}, []any{nil}, none, 0, 2},
		"no introducer":       {[]any{nil, two}, []any{nil, nil}, none, 0, 2},
		"a distant inductor":  {[]any{one}, []any{nil}, none, 1, 1},
		"a place too far":     {[]any{one}, []any{[][]int{{0, 1}}}, none, 0, 1},
		"an index beyond 255": {[]any{one}, []any{[][]int{{256, 0}}}, none, 0, 1},
	} {
		if _, err := ParseReplyWho(Marshal(fields)); err == nil {
			t.Error("took a reply with", name)
		}
	}
}

func FuzzMessage(f *testing.F) {
	for encoded := range written {
		f.Add([]byte(encoded))
	}
	f.Add(version3(keyed{"text": "hi"}))
	f.Add(PointerTo(2, ada)[1:])
	f.Fuzz(func(t *testing.T, b []byte) {
		if _, at, err := ParsePointer(b); err == nil {
			at.Advance(1).BoxID()
		}
		m, err := Parse(b)
		if err != nil {
			return
		}
		again := parsed(t, m.Bytes())
		if again.Version = m.Version; !reflect.DeepEqual(again, m) {
			t.Fatalf("%+v becomes %+v", m, again)
		}
	})
}

func FuzzReplyWho(f *testing.F) {
	f.Add(groupOf(2).Bytes(false))
	f.Add(groupOf(2).Bytes(true))
	f.Add([]byte("\x81\x82\xf6\x82\x63ada" + adaCBOR))
	f.Fuzz(func(t *testing.T, b []byte) {
		r, err := ParseReplyWho(b)
		if err != nil {
			return
		}
		// A newcomer indexes by all of these unchecked.
		used := []*Person{r.Places[r.Introducer]}
		for _, in := range r.Introductions {
			used = append(used, r.Places[in.Introducer], r.Places[in.Member])
		}
		beyond := func(e RosterEntry) bool { return e.Place != nil && int(*e.Place) >= len(r.Places) }
		if slices.Contains(used, nil) || len(r.Rosters) != len(r.Places) || slices.ContainsFunc(slices.Concat(r.Rosters...), beyond) {
			t.Fatalf("took %+v", r)
		}
	})
}
