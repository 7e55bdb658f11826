// Package carrier is how a group writes and reads boxes without knowing what
// carries them. Its one implementation, Mesh, uses direct delivery and a replica
// side by side, and visits the replica only as its airtime deserves.
package carrier

import (
	"time"

	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/direct"
)

// Carrier moves boxes. It never calls back from within a call, and callbacks may use it freely.
type Carrier interface {
	Write(now time.Time, w Write) Writing
	Read(now time.Time, r Read) Reading
	// Check asks the replica, once, what it holds at a place.
	Check(now time.Time, at pigeonhole.ReadCap, got func(now time.Time, box Box)) (stop func())
	// Tell lets neighbours know of a box that we have from the replica.
	Tell(now time.Time, box pigeonhole.Opened, reach Reach)
	Ways() Ways
	// Patience is how long a box that is known to exist may take to come.
	Patience(reach Reach, far bool) time.Duration
	// Hurry cuts short every wait between tries, because the user asked.
	Hurry(now time.Time)
}

// The words of direct delivery that a group needs.
type (
	// Reach is where the members of a group are.
	Reach = direct.Reach
	// Tag is the start of a Box ID.
	Tag = direct.Tag
	// Held is a box that others may ask us for.
	Held = direct.Held
)

// Ways is what can carry boxes now.
type Ways struct {
	// Credulous says that the replica is taken at its word, and never checked.
	Credulous bool
	Direct    bool // the policy allows direct delivery
	// Neighbours says that it has an interface, and Line what a usual line costs on the slowest radio among them.
	Neighbours bool
	Wires      bool // some of them are not radios
	Line       time.Duration
	SpareEvery time.Duration // how often that radio can afford a line that could also wait
	HeardAt    time.Time     // when a neighbour who reads our streams last showed itself

	Replica bool // one is known, though it may not be answering
	Local   bool // it is our own
	// Lag is its longest pause if it has lately been out of airtime, and otherwise zero.
	Lag time.Duration
	// Deposit is the airtime that a box costs us on its way to the replica.
	Deposit time.Duration
	// Serving is the same, or else what our own replica spends on a reader.
	Serving time.Duration
	// Generation changes with every reason to doubt what the replica holds, and Address with the replica.
	Generation uint64
	Address    [16]byte
}

// Free reports whether a replica can be used at no cost in airtime.
func (w Ways) Free() bool { return w.Replica && w.Deposit == 0 }

// Way says to whom a box is written.
type Way uint8

// The ways.
const (
	Broadcast Way = iota // to all neighbours, until a reader holds it
	Offer                // to a neighbour who asks for it, until a reader holds it
	Keep                 // to a keeper, if one is in reach
	Deposit              // to the replica, until it gives a final answer
)

// Write is a box on one of its ways.
type Write struct {
	Box pigeonhole.Opened
	// Sealed stands in for Box in a deposit, for a tombstone or to save sealing it again.
	Sealed *pigeonhole.Box
	Way    Way
	Reach  func() Reach
	Quiet  bool // a broadcast that is done once it has left
	Urgent bool // the user is waiting for it
	// Left, if set, is told when a broadcast has been transmitted.
	Left func(now time.Time)
	Done func(now time.Time, outcome Outcome)
}

// Outcome is how a write ended. With no field set, it ended without word from anyone.
type Outcome struct {
	Held    bool   // another node has the box
	Taken   bool   // the replica has another box in its place
	Refusal string // why the replica would not take it
}

// Writing is a write under way.
type Writing interface {
	// Stop ends it. What has not been transmitted is taken back if recall is set.
	Stop(recall bool)
	Progress() Progress
}

// Progress is how far a write has come.
type Progress struct {
	Tag     uint64 // marks its packets in the radio's queue, if it has any there
	Left    bool   // it has been transmitted at least once
	Since   time.Time
	RetryAt time.Time
	Problem string // what went wrong last, or empty
}

// Read is some boxes of a stream, to be read in order.
type Read struct {
	At    pigeonhole.ReadCap
	Limit int // 0 for no end
	// Far says that the author writes to the replica, which is then worth airtime.
	Far func(now time.Time) bool
	// Expected says that boxes are about to come. Patient is for one box that is overdue.
	Expected, Patient bool
	// Bulk is many boxes, which a replica that is free serves better than neighbours do.
	Bulk bool
	// Own is our own stream, which we read from neighbours only and never confirm.
	Own bool
	// Unlike, if set, is data that we hold already. Only another box will do.
	Unlike []byte

	Reach  func() Reach
	Turn   func(Tag) int // our place among the readers who could confirm a box
	Expand direct.Expand

	// Got receives each box, and Overtaken is told when one arrives while an earlier one is missing.
	Got       func(now time.Time, box Box)
	Overtaken func(now time.Time)
	// Doubted, if set, is told whenever the replica calls the next box deleted. The read goes on.
	Doubted func()
}

// Box is what a place turned out to hold.
type Box struct {
	pigeonhole.Opened
	Tombstone bool
	Missing   bool  // it was skipped or, in a check, not found
	Doubted   bool  // with Missing: the replica called it deleted, and could not prove that
	Err       error // the author signed it, but it cannot be read
	// Direct is how it came, or nil from the replica.
	Direct *direct.Arrival
}

// Reading is a read under way.
type Reading interface {
	Stop()
	// Expect says that the boxes through a counter exist, and whether they are being broadcast just now.
	Expect(now time.Time, through uint64, coming bool)
	// Inquire looks for the next box by every way, though it may not exist.
	Inquire(now time.Time)
	// Early returns the counter of a box that has arrived out of turn.
	Early() (counter uint64, ok bool)
	// Skip stops waiting for the boxes through a counter. Those that have not arrived are delivered as Missing.
	Skip(through uint64)
	// MoveTo passes over the boxes before a later one, and delivers none of them.
	MoveTo(at pigeonhole.ReadCap)
	// State tells how the next box will come (direct, push, poll or empty) and what is wrong, if anything.
	State(now time.Time) (delivery, problem string)
}
