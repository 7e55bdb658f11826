package wire

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"roost/internal/vectors"
	"roost/proto/pigeonhole"
)

// described is a message as upstream's vectors spell it out.
type described struct {
	Content      vectors.Hex
	Introduction *struct {
		Name string
		Cap  vectors.Hex `json:"read_cap"`
	}
	Numbers      [][2]any
	IntroducedAt *struct {
		Introducer uint8
		Index      vectors.Hex
	} `json:"introduced_at"`
	Acks [][2]uint64
	Hash vectors.Hex `json:"membership_hash"`
}

func unhex(v any) (h vectors.Hex) {
	_ = h.UnmarshalText([]byte(v.(string))) // a slip fails the comparison
	return h
}

func (d described) message(t *testing.T) *Message {
	m := &Message{Version: 4, Type: TypeControl}
	copy(m.Membership[:], d.Hash)
	if d.Content != nil {
		m = parsed(t, d.Content)
	}
	if d.Introduction != nil {
		m.Type, m.Person = TypeIntroduction, &Person{d.Introduction.Name, pigeonhole.ReadCap(d.Introduction.Cap)}
	}
	m.Acks = nil
	for _, ack := range d.Acks {
		m.Acks = append(m.Acks, Ack{uint8(ack[0]), ack[1]})
	}
	for i, number := range d.Numbers {
		if i == 0 {
			m.Numbers = &Numbers{First: uint8(number[0].(float64))}
		}
		if number[1] != nil {
			m.Numbers.Prefixes = append(m.Numbers.Prefixes, Prefix(unhex(number[1])))
		}
	}
	if at := d.IntroducedAt; at != nil {
		m.IntroducedAt = &IntroducedAt{at.Introducer, pigeonhole.Index(at.Index)}
	}
	return m
}

type messageCase struct {
	Name                 string
	CBOR, Rewritten, Box vectors.Hex
	Message              described
	Texts, Added         []string
	Start                vectors.Hex
	Version              *uint64
	Type                 Type `json:"msg_type"`
}

type replyCase struct {
	Name string
	CBOR vectors.Hex
	Want *struct {
		Members       [][]vectors.Hex
		Rosters       [][][2]*uint8
		Introductions [][3]any
		Introducer    int
	} `json:"join_reply"`
}

type membershipCase struct {
	Caps []vectors.Hex `json:"read_caps"`
	Hash vectors.Hex
}

type chatVectors struct {
	Messages, Written, Packed, Malformed, Unsupported []messageCase
	Membership                                        []membershipCase
	Replies                                           []replyCase
}

func (v chatVectors) checkRefusals(t *testing.T) {
	vectors.Each(t, v.Malformed, func(c messageCase) {
		if _, err := Parse(c.CBOR); err == nil {
			t.Errorf("%s was read", c.Name)
		}
	})
	vectors.Each(t, v.Unsupported, func(c messageCase) {
		var want *UnsupportedError
		// The first file predates version 5, in which we know this text to be malformed.
		if c.Version != nil && c.Name != "version-5-bad-text" {
			want = &UnsupportedError{*c.Version, c.Type}
		}
		_, err := Parse(c.CBOR)
		if got, _ := errors.AsType[*UnsupportedError](err); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", c.Name, err, want)
		}
	})
}

func TestUpstreamVersion4Vectors(t *testing.T) {
	var v chatVectors
	vectors.Upstream(t, "groupchat_wire_vectors_v4.json", &v)
	v.checkRefusals(t)
	vectors.Each(t, v.Messages, func(c messageCase) {
		got := parsed(t, c.CBOR)
		if want := c.Message.message(t); !reflect.DeepEqual(got, want) {
			t.Errorf("%s is read as %+v, want %+v", c.Name, got, want)
		}
		if got.Type <= TypeFile || got.Type >= TypeControl { // we never write questions or polls
			vectors.Same(t, c.Name, got.Bytes(), c.Rewritten)
		}
	})
	vectors.Each(t, v.Written, func(c messageCase) { vectors.Same(t, c.Name, Piece(c.Message.message(t).Bytes(), 0), c.Box) })
	vectors.Each(t, v.Membership, func(c membershipCase) {
		var keys []pigeonhole.Key
		for _, capability := range c.Caps {
			keys = append(keys, pigeonhole.Key(capability))
		}
		hash := MembershipHash(keys)
		vectors.Same(t, "the membership hash", hash[:], c.Hash)
	})
	vectors.Each(t, v.Replies, func(c replyCase) { c.check(t) })
}

func (c replyCase) check(t *testing.T) {
	got, err := ParseReplyWho(c.CBOR)
	if c.Want == nil {
		// With no rosters upstream has no reply to describe, but joins by the places alone.
		if (err == nil) != (c.Name == "plain") {
			t.Errorf("%s: %v", c.Name, err)
		}
		return
	} else if err != nil {
		t.Fatalf("%s: %v", c.Name, err)
	}
	want := &ReplyWho{Introducer: c.Want.Introducer, Places: make([]*Person, len(c.Want.Members)), Rosters: make([][]RosterEntry, len(c.Want.Rosters))}
	for i, member := range c.Want.Members {
		if member != nil {
			want.Places[i] = &Person{got.Places[i].Name, pigeonhole.ReadCap(slices.Concat(member[0][:32], member[1]))}
		}
		for _, entry := range c.Want.Rosters[i] {
			want.Rosters[i] = append(want.Rosters[i], RosterEntry{Index: *entry[0], Place: entry[1]})
		}
	}
	for _, in := range c.Want.Introductions {
		want.Introductions = append(want.Introductions, PastIntroduction{Introducer: uint8(in[0].(float64)), Box: unhex(in[1]), Member: uint8(in[2].(float64))})
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s is read as %+v, want %+v", c.Name, got, want)
	}
	vectors.Same(t, c.Name, want.Bytes(false), c.CBOR)
}

func TestUpstreamVersion5Vectors(t *testing.T) {
	var v chatVectors
	vectors.Upstream(t, "groupchat_wire_vectors_v5.json", &v)
	v.checkRefusals(t)
	vectors.Each(t, v.Packed, func(c messageCase) {
		m := parsed(t, c.Start)
		m.Type, m.Texts = TypePacked, append(m.Texts, c.Added...)
		vectors.Same(t, c.Name, m.Bytes(), c.CBOR)
		if got := parsed(t, c.CBOR); !slices.Equal(got.Texts, c.Texts) || !slices.Equal(got.Acks, c.Message.message(t).Acks) {
			t.Errorf("%s is read as %+v", c.Name, got)
		}
	})
}
