package group

import (
	"time"

	"roost/proto/pigeonhole"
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

	AddLine(group int64, line Line) (id int64)
	// SetLine fills in a line that held a message's place.
	SetLine(id int64, line Line)
	DeleteLine(id int64)
	DeleteLinesBy(group int64, author pigeonhole.Key)

	// Outbox returns the first n lines in state Queued, in order.
	Outbox(group int64, n int) []Line
	SetLineState(id int64, state State, note string)
	MarkRead(id int64, reader pigeonhole.Key)

	SaveSentBox(group int64, box SentBox)
	DeleteSentBox(group, position int64)
	// SentBoxes returns up to n records from a position on, in order.
	SentBoxes(group, from int64, n int) []SentBox

	// AddPiece appends to the bytes kept for a long message, ours or another's.
	AddPiece(group, message int64, piece []byte)
	Pieces(group, message int64) []byte
	DropPieces(group, message int64)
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
	Stored    State = "stored"
	Cancelled State = "cancelled"
	Received  State = "received"
	Notice    State = "notice"
	Gap       State = "gap"
	Fetching  State = "fetching" // a long message that has not all arrived
)

// Line is an entry of a group's history.
type Line struct {
	ID     int64
	Author pigeonhole.Key // zero for a notice
	Mine   bool
	State  State
	Text   string
	File   *File
}

// File is an attachment.
type File struct {
	Name string
	Data []byte
}

// SentBox is the record of a box that a replica took from us, kept so that it
// can be written again, byte for byte, once replicas have swept it.
type SentBox struct {
	Position  int64 // in our stream, from 0
	At        pigeonhole.ReadCap
	Data      []byte // nil for a tombstone
	Lines     []int64
	Epoch     int64 // when first written
	Rewritten int64 // the epoch in which it was last written
	StoredAt  time.Time
}
