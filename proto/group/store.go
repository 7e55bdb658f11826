package group

import (
	"time"

	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/carrier"
	"roost/proto/pigeonhole/direct"
)

// Store is the durable state of groups. Whatever is put in it must be
// committed before any packet that followed leaves the node.
type Store interface {
	Groups() []Saved
	AddGroup(name string) (id int64)
	SaveGroup(id int64, state []byte)
	// RetireGroup deletes a group's history and frees its name. DeleteGroup deletes the rest.
	RetireGroup(id int64)
	DeleteGroup(id int64)

	History
	Shelf
}

// History is the lines of groups.
type History interface {
	AddLine(group int64, line Line) (id int64)
	// SetLine fills in a line that held a message's place.
	SetLine(id int64, line Line)
	DeleteLine(id int64)
	Line(id int64) (Line, bool)
	LineByIdentity(group int64, identity Identity) (Line, bool)
	// StampLine gives a line its Stamp and Identity, and with those its place.
	StampLine(line Line)
	// SetLineBox notes the counter of the box that a line of ours has gone into.
	SetLineBox(id int64, counter uint64)
	// SetLineState never takes a line that someone has read back to Sent or Stored.
	SetLineState(id int64, state State, note string)
	MarkRead(id int64, reader pigeonhole.Key)
	// React stores a reaction, unless one of a higher rank is there.
	React(group int64, to Identity, by pigeonhole.Key, mine bool, text string, rank uint64)

	// Outbox returns the first n lines in state Queued, in order. Their files come without contents.
	Outbox(group int64, n int) []Line
	FilePart(line int64, offset, n int) []byte

	// AddPiece appends to the bytes kept for a long message that is arriving.
	AddPiece(group, line int64, piece []byte)
	Pieces(group, line int64) []byte
	DropPieces(group, line int64)
}

// Shelf is the boxes that groups keep, to send again and to repair for others.
type Shelf interface {
	// PutBox adds a box, or replaces the one at its place, and returns its ID.
	PutBox(group int64, box Kept) int64
	Box(group int64, stream pigeonhole.Key, counter uint64) (Kept, bool)
	BoxByTag(carrier.Tag) (group int64, box Kept, ok bool)
	// OwnBoxes returns up to n of the boxes of our stream from a position on, in order.
	OwnBoxes(group, from int64, n int) []Kept
	BoxByID(id int64) (Kept, bool)
	SetMarks(id int64, marks Marks)
	// Confirm sets that mark of a box, and reports whether it lacked it. Settle clears Due.
	Confirm(group int64, at pigeonhole.ReadCap) (first bool)
	Settle(group int64, at pigeonhole.ReadCap)

	// DueBoxes returns the IDs of the first n boxes that the replica should get: pieces, or all others.
	DueBoxes(group int64, pieces bool, n int) []int64
	// MakeDue marks our boxes from a position on, with their pieces, as due again if they are newer than a time.
	MakeDue(group, from int64, since time.Time)
	// MakeAllDue marks the boxes of every member's stream as due again, and the pieces of others.
	MakeAllDue(group int64)
	// FirstBoxes returns the first box of a member's stream kept since a time, and our first aside from a position on.
	FirstBoxes(group int64, since time.Time, from int64) []Kept

	// Discard has DropBoxes take a box, and a stream of pieces, as older than any time.
	Discard(group, id int64, pieces *pigeonhole.Key)
	// DropBoxes deletes some of the boxes that were kept before a time, or are
	// beyond the newest most, and reports whether there may be more. It spares our own from a position on.
	DropBoxes(group int64, before time.Time, most int, spareFrom int64) (more bool)
}

// Saved is a group as stored. A retired one has no name.
type Saved struct {
	ID    int64
	Name  string
	State []byte
}

// State is what is known of a line. The words are stored.
type State string

// The states of a line.
const (
	Queued    State = "queued"
	Sealed    State = "sealed" // in a box that has not left
	Sent      State = "sent"
	Stored    State = "stored"
	Cancelled State = "cancelled"
	Received  State = "received"
	Notice    State = "notice"
	Gap       State = "gap"
	Fetching  State = "fetching" // a long message that has not all arrived
)

type (
	// Identity is what all members know a message by.
	Identity = wire.Identity
	// Stamp dates a message.
	Stamp = wire.Stamp
)

// Line is an entry of a group's history.
type Line struct {
	ID     int64
	Author pigeonhole.Key // of a notice: who did it, or zero
	Mine   bool
	State  State
	Text   string
	File   *File
	Event  *Event // for a notice

	Identity *Identity
	ReplyTo  *Identity
	// Order sorts the history, with the author's key for a tie. A line with none goes last.
	Order uint64
	Sent  time.Time // by its author's clock, if that is known
	Box   uint64    // the counter of its box, or 0
	How   *direct.Arrival
}

// File is an attachment.
type File struct {
	Name string
	Size int
	Data []byte
}

// Event is something that happened in a group.
type Event struct {
	Kind    EventKind
	Subject pigeonhole.Key // whom it concerns, or zero
	Values  map[string]string
}

// EventKind is stored.
type EventKind string

// The kinds of event. A line's Author is who did it.
const (
	Adding       EventKind = "adding"        // voucher
	NotAnswered  EventKind = "not-answered"  // voucher, reason
	Added        EventKind = "added"         // the subject; check, if it was we who did
	LetIn        EventKind = "let-in"        // check
	SecondAnswer EventKind = "second-answer" // to our voucher
	Hid          EventKind = "hid"           // the subject
	Removed      EventKind = "removed"       // the subject
	Departed     EventKind = "left"
	Renamed      EventKind = "renamed"     // old
	Unsupported  EventKind = "unsupported" // version, type
	StrayPiece   EventKind = "stray-piece"
	CaughtUp     EventKind = "caught-up" // boxes
	Forked       EventKind = "forked"
)

// Kept is a box on the Shelf. The fields without a tag are its stored record.
type Kept struct {
	At        pigeonhole.ReadCap
	Data      []byte
	Signature [64]byte
	Lines     []int64
	Order     uint64   // the furthest of its author's lines up to here
	After     []uint64 // the counters that a box without an order of its own acknowledges
	Adopted   bool     // another copy of this node wrote it
	Doubted   bool     // it is empty only because a replica called the box in its place deleted
	Disputed  bool     // someone may hold another box at its place, so what it says has gone again
	Rivalled  bool     // we have seen that other box

	ID  int64 `cbor:"-"`
	Own bool  `cbor:"-"`
	// Position is where in our stream it is, or where the box is that it belongs to. It is -1 if nobody acks it.
	Position int64     `cbor:"-"`
	Part     Part      `cbor:"-"`
	KeptAt   time.Time `cbor:"-"`
	// Tag may be set for PutBox, which saves working it out.
	Tag   *carrier.Tag `cbor:"-"`
	Marks `cbor:"-"`
}

// Part says which kind of stream a box is in. The numbers are stored.
type Part uint8

// The parts.
const (
	InStream Part = iota // a member's own
	InPieces             // of a long message
	Aside                // a voucher's, or one between two members
)

// Marks is how far a box has come.
type Marks struct {
	Left      bool // we have transmitted it
	Confirmed bool // another node, or our own replica, has held it
	Due       bool // the replica should get it
}

// Opened is the box as a carrier takes it.
func (k Kept) Opened() pigeonhole.Opened {
	return pigeonhole.Opened{At: k.At, Data: k.Data, Signature: k.Signature}
}

func kept(box pigeonhole.Opened, part Part, now time.Time) Kept {
	return Kept{At: box.At, Data: box.Data, Signature: box.Signature, Position: -1, Part: part, KeptAt: now}
}
