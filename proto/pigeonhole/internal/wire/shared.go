package wire

import (
	"encoding/binary"
	"slices"
	"time"

	"roost/proto/pigeonhole"
	"roost/proto/reticulum"
)

// roost's own additions travel to PLAIN destinations, which stock nodes drop
// unread. docs/shared-delivery.md describes them.
var (
	// FindName takes one byte, "who is a replica?", or a replica's address in answer.
	FindName = reticulum.Name("roost.find")
	// SharedName takes a Broadcast or an Again.
	SharedName = reticulum.Name("roost.shared")
)

// Timing that both ends of shared delivery rely on.
const (
	BeaconInterval = 15 * time.Minute // a replica with listeners is never silent for longer
	ListenInterval = 3 * time.Hour    // a listener renews this often, in place of keepalives
	ListenLifetime = 7 * time.Hour
	MaxSharedSize  = 340 // the largest box that fits one broadcast
)

// Prefix is the start of a box ID: enough to tell boxes apart, and too long to guess.
type Prefix [8]byte

// PrefixOf shortens a box ID.
func PrefixOf(id pigeonhole.BoxID) Prefix { return Prefix(id[:]) }

// ParsePrefixes reads the body of a listen.
func ParsePrefixes(b []byte) (prefixes []Prefix, ok bool) {
	for ; len(b) >= 8; b = b[8:] {
		prefixes = append(prefixes, Prefix(b))
	}
	return prefixes, len(b) == 0 && len(prefixes) <= MaxSubscriptions
}

// Position is how far a replica's broadcasts on one radio have come.
type Position struct {
	Session uint16 // drawn at each start, so that listeners notice a restart
	Seq     uint16 // of the latest box or notice
}

// Bytes is the answer to a listen.
func (p Position) Bytes() []byte {
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(nil, p.Session), p.Seq)
}

// ParsePosition reads the answer to a listen.
func ParsePosition(b []byte) (Position, bool) {
	if len(b) != 4 {
		return Position{}, false
	}
	return Position{binary.BigEndian.Uint16(b), binary.BigEndian.Uint16(b[2:])}, true
}

// BroadcastKind says what follows a broadcast's header.
type BroadcastKind uint8

// The kinds of broadcast.
const (
	Beacon    BroadcastKind = iota // nothing follows
	Notice                         // a prefix: the box is held, but too large to broadcast
	SharedBox                      // a prefix, the signature and the ciphertext
	RolledBox                      // the same, and its listeners now listen for the stream's next box
)

// Recent holds the first bytes of the last few boxes broadcast, newest first,
// so that a listener can tell whether one that it missed was meant for it.
type Recent [4][4]byte

// Broadcast is a packet from a replica to every listener on a radio.
type Broadcast struct {
	Kind    BroadcastKind
	Replica [4]byte // the start of its address
	Position
	Recent Recent
	Prefix Prefix
	Body   []byte // signature and ciphertext
}

const broadcastHeader = 1 + 4 + 4 + 16

// Bytes encodes the broadcast.
func (b Broadcast) Bytes() []byte {
	out := slices.Concat([]byte{byte(b.Kind)}, b.Replica[:], b.Position.Bytes())
	for _, r := range b.Recent {
		out = append(out, r[:]...)
	}
	if b.Kind == Beacon {
		return out
	}
	return slices.Concat(out, b.Prefix[:], b.Body)
}

// ParseBroadcast reads a broadcast. Nothing in it is authenticated but a box.
func ParseBroadcast(data []byte) (b Broadcast, ok bool) {
	if len(data) < broadcastHeader || BroadcastKind(data[0]) > RolledBox {
		return b, false
	}
	b.Kind, b.Replica = BroadcastKind(data[0]), [4]byte(data[1:])
	b.Position, _ = ParsePosition(data[5:9])
	for i := range b.Recent {
		b.Recent[i] = [4]byte(data[9+4*i:])
	}
	rest := data[broadcastHeader:]
	if b.Kind == Beacon {
		return b, true
	}
	if len(rest) < len(b.Prefix) {
		return b, false
	}
	b.Prefix, b.Body = Prefix(rest), rest[len(b.Prefix):]
	return b, true
}

// Again asks a replica to repeat boxes that it has lately broadcast.
type Again struct {
	Replica  [4]byte
	Prefixes []Prefix
}

// MaxAgain is the most boxes in one Again.
const MaxAgain = 8

// againKind is the first byte of an Again, in place of a BroadcastKind.
const againKind = 0x80

// Bytes encodes the request.
func (a Again) Bytes() []byte {
	out := append([]byte{againKind}, a.Replica[:]...)
	for _, prefix := range a.Prefixes {
		out = append(out, prefix[:]...)
	}
	return out
}

// ParseAgain reads a request. Anyone could have sent it.
func ParseAgain(data []byte) (a Again, ok bool) {
	if len(data) < 5 || data[0] != againKind {
		return a, false
	}
	a.Replica = [4]byte(data[1:])
	a.Prefixes, ok = ParsePrefixes(data[5:])
	return a, ok && len(a.Prefixes) <= MaxAgain
}
