package envelope

import (
	"slices"
	"strings"
	"unicode"
)

const (
	prekeySize    = 32
	pathEntrySize = 10
	maxNameRunes  = 32
)

// A Beacon is the payload of an ANNOUNCE.
type Beacon struct {
	Prekey [prekeySize]byte
	Busy   byte
	Topics []Address
	Name   string
}

// Encode uses the reference node's layout, which has a busy byte after the prekey. It lists no
// paths, because the reference would show them as part of the name.
func (b Beacon) Encode() []byte {
	out := append(slices.Clone(b.Prekey[:]), b.Busy, byte(len(b.Topics)))
	for _, topic := range b.Topics {
		out = append(out, topic[:]...)
	}
	return append(append(out, 0), CleanName(b.Name)...)
}

// ParseBeacon reads the reference's layout or, failing that, the specification's.
func ParseBeacon(payload []byte) (Beacon, bool) {
	if len(payload) < prekeySize+2 {
		return Beacon{}, false
	}
	b, ok := parseLists(payload[prekeySize+1:])
	if ok {
		b.Busy = payload[prekeySize]
	} else {
		b, ok = parseLists(payload[prekeySize:])
	}
	b.Prekey = [prekeySize]byte(payload)
	return b, ok
}

func parseLists(p []byte) (b Beacon, ok bool) {
	pathCount := 1 + int(p[0])*len(Address{})
	if len(p) <= pathCount {
		return b, false
	}
	name := pathCount + 1 + int(p[pathCount])*pathEntrySize
	if len(p) < name {
		return b, false
	}
	for topic := range slices.Chunk(p[1:pathCount], len(Address{})) {
		b.Topics = append(b.Topics, Address(topic))
	}
	b.Name = CleanName(string(p[name:]))
	return b, true
}

// CleanName keeps the first 32 characters of a petname that are not controls.
func CleanName(name string) string {
	var kept []rune
	for _, r := range strings.TrimSpace(name) {
		if len(kept) == maxNameRunes {
			break
		}
		if !unicode.IsControl(r) {
			kept = append(kept, r)
		}
	}
	return string(kept)
}
