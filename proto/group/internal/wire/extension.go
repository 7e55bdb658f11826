package wire

import (
	"encoding/binary"
	"slices"
)

// Extension is what roost adds to a message. It travels as the seventh element,
// which other clients ignore unless it has the length of an introduced_at.
// docs/direct-delivery.md has the format.
type Extension struct {
	// Previous sums up the boxes just before this one, and Acked the boxes that each ack names.
	Previous Digest
	Acked    []Digest
	Stamp
	Further []Stamp // of a packed message's later texts
	ReplyTo *Identity

	Reactions []Reaction
	Fetched   []Fetched
	// Skipped names boxes that the acks pass over unread, and Began those at which the author began to read streams.
	Skipped, Began []uint64
	Moved          []uint64 // boxes, among those acknowledged, after which their streams moved
	Name           string   // the author's new name
	Left           bool     // the author has left the group
	Removals       []Removal
	Salts          []SealedSalt // with Removals: how each member follows the author's stream from here
}

// Stamp dates a message, and tells it from all others by its author.
type Stamp struct {
	// Order places it after all that its author had read. It is the time in
	// milliseconds, unless the author's clock was behind that by Lag.
	Order, Lag uint64
}

// Digest tells one history of a stream from another. Zero means unknown.
type Digest [2]byte

// Identity is what all members know a message by.
type Identity [6]byte

// Reaction is a short answer to a message. An empty text takes it back.
type Reaction struct {
	To   Identity
	Text string
}

// Fetched says that a long message, which an earlier ack passed over, has now been read.
type Fetched struct {
	Counter uint64 // of its pointer
	Digest  Digest // of that box alone
}

// Removal shuts a member out.
type Removal struct{ Whom, By Prefix }

// SealedSalt is a salt for one member: a hint by which they know it, and the salt under their key.
type SealedSalt [20]byte

// MaxReaction is the most bytes in a reaction.
const MaxReaction = 64

const (
	extensionMark = 0xb1
	orderSize     = 6
	// MaxOrder is the largest order that the format holds.
	MaxOrder = 1<<(8*orderSize) - 1
)

// The kinds of note that follow the fixed fields. A reader skips those that it does not know.
const (
	notePadding = iota
	noteLag
	noteFurther
	noteReply
	noteReaction
	noteSkipped
	noteName
	noteLeft
	noteRemoval
	noteSalt
	noteBegan
	noteMoved
	noteFetched
)

func (e *Extension) bytes() []byte {
	if e == nil {
		return nil
	}
	b := append([]byte{extensionMark}, e.Previous[:]...)
	b = append(b, binary.BigEndian.AppendUint64(nil, e.Order)[8-orderSize:]...)
	for _, digest := range e.Acked {
		b = append(b, digest[:]...)
	}
	note := func(kind byte, parts ...[]byte) {
		value := slices.Concat(parts...)
		b = append(append(b, kind, byte(len(value))), value...)
	}
	if e.Lag != 0 {
		note(noteLag, binary.AppendUvarint(nil, e.Lag))
	}
	for _, stamp := range e.Further {
		note(noteFurther, binary.AppendUvarint(nil, stamp.Order-e.Order), binary.AppendUvarint(nil, stamp.Lag))
	}
	if e.ReplyTo != nil {
		note(noteReply, e.ReplyTo[:])
	}
	for _, r := range e.Reactions {
		note(noteReaction, r.To[:], []byte(r.Text))
	}
	for _, counter := range e.Skipped {
		note(noteSkipped, binary.BigEndian.AppendUint64(nil, counter))
	}
	for _, counter := range e.Began {
		note(noteBegan, binary.BigEndian.AppendUint64(nil, counter))
	}
	for _, counter := range e.Moved {
		note(noteMoved, binary.BigEndian.AppendUint64(nil, counter))
	}
	for _, f := range e.Fetched {
		note(noteFetched, binary.BigEndian.AppendUint64(nil, f.Counter), f.Digest[:])
	}
	if e.Name != "" {
		note(noteName, []byte(e.Name))
	}
	if e.Left {
		note(noteLeft)
	}
	for _, r := range e.Removals {
		note(noteRemoval, r.Whom[:], r.By[:])
	}
	for _, salt := range e.Salts {
		note(noteSalt, salt[:])
	}
	if len(b) == introducedAtSize {
		note(notePadding)
	}
	return b
}

// parseExtension returns nil for bytes that are not an extension of a message with so many acks.
func parseExtension(b []byte, acks int) *Extension {
	const digest = len(Digest{})
	if len(b) < 1+digest+orderSize+acks*digest || b[0] != extensionMark || len(b) == introducedAtSize {
		return nil
	}
	e := &Extension{Previous: Digest(b[1:])}
	e.Order = binary.BigEndian.Uint64(slices.Concat(make([]byte, 8-orderSize), b[1+digest:][:orderSize]))
	b = b[1+digest+orderSize:]
	for range acks {
		e.Acked, b = append(e.Acked, Digest(b)), b[digest:]
	}
	for len(b) > 0 {
		if len(b) < 2 || len(b) < 2+int(b[1]) {
			return nil
		}
		kind, value := b[0], b[2:][:b[1]]
		e.readNote(kind, value)
		b = b[2+len(value):]
	}
	return e
}

// readNote ignores a note of the wrong shape.
func (e *Extension) readNote(kind byte, value []byte) {
	const identity, prefix = len(Identity{}), len(Prefix{})
	number, numberSize := binary.Uvarint(value)
	isNumber := numberSize > 0 && number <= MaxOrder
	switch {
	case kind == noteLag && isNumber:
		e.Lag = number
	case kind == noteFurther && isNumber:
		lag, _ := binary.Uvarint(value[numberSize:])
		e.Further = append(e.Further, Stamp{e.Order + number, lag})
	case kind == noteReply && len(value) == identity:
		e.ReplyTo = new(Identity(value))
	case kind == noteReaction && len(value) >= identity && len(value) <= identity+MaxReaction:
		e.Reactions = append(e.Reactions, Reaction{Identity(value), string(value[identity:])})
	case kind == noteSkipped && len(value) == 8:
		e.Skipped = append(e.Skipped, binary.BigEndian.Uint64(value))
	case kind == noteBegan && len(value) == 8:
		e.Began = append(e.Began, binary.BigEndian.Uint64(value))
	case kind == noteMoved && len(value) == 8:
		e.Moved = append(e.Moved, binary.BigEndian.Uint64(value))
	case kind == noteFetched && len(value) == 8+len(Digest{}):
		e.Fetched = append(e.Fetched, Fetched{binary.BigEndian.Uint64(value), Digest(value[8:])})
	case kind == noteName && ValidName(string(value)):
		e.Name = string(value)
	case kind == noteLeft:
		e.Left = true
	case kind == noteRemoval && len(value) == 2*prefix:
		e.Removals = append(e.Removals, Removal{Prefix(value), Prefix(value[prefix:])})
	case kind == noteSalt && len(value) == len(SealedSalt{}):
		e.Salts = append(e.Salts, SealedSalt(value))
	}
}
