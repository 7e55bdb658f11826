// Package custody remembers which envelopes a node has seen and holds them for others (§5.1,
// §5.3). The index is in memory and the bytes are in numbered slots of untrusted storage, so the
// cost of an envelope does not grow with the store.
package custody

import (
	"container/heap"
	"encoding/binary"
	"iter"
	"math"
	"time"

	"roost/proto/internal/table"
	"roost/proto/spore/internal/envelope"
)

const (
	// Horizon is the longest that an envelope is held, and how long its ID is remembered.
	Horizon = 30 * 24 * time.Hour

	maxHeld = 1 << 16
	maxSeen = 1 << 16 // of IDs no longer held; as many again of those delivered, and of lasting ones
)

// Slots is the storage. A slot has a short label and, while its envelope is held, the wire bytes.
type Slots interface {
	Slots(each func(slot int64, label []byte))
	PutSlot(slot int64, label, wire []byte)
	SlotWire(slot int64) []byte
	DeleteSlot(slot int64)
}

// Marks say how an envelope came and what may be done with it.
type Marks uint16

// The marks are stored, so their values are fixed.
const (
	Own       Marks = 1 << iota // this node wrote it
	Kept                        // the user's mail or file, evicted last
	Delivered                   // the user has it
	Part                        // a chunk or an inner manifest: served, never offered
	Piece                       // a fragment of something not yet decoded
	Wired                       // came over a link that is not a radio
	Clear                       // known to hold no ciphertext
	Urgent                      // on the topic sos
	Unsigned
	Manifest // of a file: a root, or with Part an inner one
	Lasting  // the digest of a private message, remembered past the horizon
)

// Label is the stored part of an Entry.
type Label struct {
	ID      envelope.ID
	Dest    envelope.Address
	Expiry  uint32 // by the sender's calendar
	Arrived int64  // by the steady clock, in seconds
	Until   int64
	Size    uint32 // 0 when only the ID is remembered
	Marks   Marks
}

// An Entry is an envelope that has been seen. Slots are numbered in order of arrival.
type Entry struct {
	Label
	Slot  int64
	place int // in the eviction heap
}

// Held reports whether the bytes are stored. A nil Entry is not held.
func (e *Entry) Held() bool { return e != nil && e.Size > 0 }

// Is reports whether e has any of the marks.
func (e *Entry) Is(marks Marks) bool { return e.Marks&marks != 0 }

// Rank orders eviction and transmission: the stamp, raised for sos, with unsigned mail below
// signed mail of the same stamp, and the user's own above all.
func (e *Entry) Rank() int {
	if e.Is(Kept) {
		return math.MaxInt16
	}
	rank := 2 * e.ID.Stamp()
	if e.Is(Urgent) {
		rank += 2 * 16
	}
	if !e.Is(Unsigned) {
		rank++
	}
	return rank
}

type index = table.Table[envelope.ID, *Entry]

// A Store is the index.
type Store struct {
	slots   Slots
	budget  int
	entries map[envelope.ID]*Entry
	last    int64

	victims     victims
	mail        *index // held, less parts and pieces
	byDest      map[envelope.Address]*index
	chunks      map[envelope.Address]int // how many are held of each file
	bytes, kept int
	keptCount   int
	soonest     int64 // no held entry runs out before this
	swept       int64

	// A flood of other people's IDs must not make the node forget what it has shown the user.
	passed, shown, lasting *index
}

// Load builds the index. A label that cannot be read is dropped: the mesh has other copies.
func Load(slots Slots, budget int) *Store {
	s := &Store{
		slots: slots, budget: budget, entries: map[envelope.ID]*Entry{}, byDest: map[envelope.Address]*index{},
		mail: newIndex(math.MaxInt), passed: newIndex(maxSeen), shown: newIndex(maxSeen), lasting: newIndex(maxSeen),
		chunks: map[envelope.Address]int{},
	}
	var all []*Entry
	slots.Slots(func(slot int64, label []byte) {
		e := &Entry{Slot: slot}
		if _, err := binary.Decode(label, binary.BigEndian, &e.Label); err != nil {
			e.Label = Label{}
		}
		all = append(all, e)
	})
	for _, e := range all {
		s.last = max(s.last, e.Slot)
		if e.Label == (Label{}) || s.entries[e.ID] != nil {
			slots.DeleteSlot(e.Slot)
			continue
		}
		s.index(e)
	}
	return s
}

func newIndex(capacity int) *index { return table.New[envelope.ID, *Entry](capacity) }

// Find returns nil for an ID that has not been seen.
func (s *Store) Find(id envelope.ID) *Entry { return s.entries[id] }

// Last is the newest slot's number.
func (s *Store) Last() int64 { return s.last }

// Usage is the number and bytes of the held envelopes.
func (s *Store) Usage() (count, bytes int) { return len(s.victims), s.bytes }

// Chunks counts the held chunks that are addressed to dest.
func (s *Store) Chunks(dest envelope.Address) int { return s.chunks[dest] }

// CanKeep reports whether the user's own share, half of the store, has room.
func (s *Store) CanKeep(count, bytes int) bool {
	return s.keptCount+count <= maxHeld/2 && s.kept+bytes <= s.budget/2
}

// CanKeepParts is CanKeep for a file's parts. They leave a sixteenth of that share, so that no file silences the user.
func (s *Store) CanKeepParts(count, bytes int) bool {
	return s.CanKeep(count+maxHeld/32, bytes+s.budget/32)
}

// Put records an envelope and, unless wire is nil, holds it for life. It returns the entry,
// which may already have been evicted.
func (s *Store) Put(now time.Time, label Label, wire []byte, life time.Duration) *Entry {
	if old := s.entries[label.ID]; old != nil {
		label.Marks |= old.Marks & Delivered
		s.remove(old)
	}
	label.Arrived, label.Until, label.Size = now.Unix(), now.Add(min(life, Horizon)).Unix(), uint32(len(wire))
	s.last++
	e := &Entry{Label: label, Slot: s.last}
	s.write(e, wire)
	s.index(e)
	// Expired mail goes first, but looking for it takes a pass over the index.
	if s.over() && now.Unix() >= max(s.soonest, s.swept+60) {
		s.Sweep(now)
	}
	for s.over() {
		s.Release(s.victims[0])
	}
	return e
}

func (s *Store) over() bool { return s.bytes > s.budget || len(s.victims) > maxHeld }

func (s *Store) write(e *Entry, wire []byte) {
	label, _ := binary.Append(nil, binary.BigEndian, &e.Label) // a Label has a fixed size
	s.slots.PutSlot(e.Slot, label, wire)
}

func (s *Store) unheld(e *Entry) *index {
	if e.Is(Lasting) {
		return s.lasting
	}
	if e.Is(Delivered) {
		return s.shown
	}
	return s.passed
}

func (s *Store) index(e *Entry) {
	s.entries[e.ID] = e
	if !e.Held() {
		if oldest := s.unheld(e).Put(e.ID, e); oldest != nil {
			s.remove(oldest)
		}
		return
	}
	heap.Push(&s.victims, e)
	s.account(e, 1)
	s.soonest = min(s.soonest, e.Until)
	if !e.Is(Part | Piece) {
		s.mail.Put(e.ID, e)
		if s.byDest[e.Dest] == nil {
			s.byDest[e.Dest] = newIndex(math.MaxInt)
		}
		s.byDest[e.Dest].Put(e.ID, e)
	}
}

func (s *Store) unindex(e *Entry) {
	delete(s.entries, e.ID)
	if !e.Held() {
		s.unheld(e).Delete(e.ID)
		return
	}
	heap.Remove(&s.victims, e.place)
	s.account(e, -1)
	s.mail.Delete(e.ID)
	if same := s.byDest[e.Dest]; same != nil {
		same.Delete(e.ID)
		if same.Len() == 0 {
			delete(s.byDest, e.Dest)
		}
	}
	e.Size = 0
}

func (s *Store) account(e *Entry, sign int) {
	s.bytes += sign * int(e.Size)
	if e.Is(Kept) {
		s.kept += sign * int(e.Size)
		s.keptCount += sign
	}
	if e.Is(Part) && !e.Is(Manifest) {
		s.chunks[e.Dest] += sign
		if s.chunks[e.Dest] == 0 {
			delete(s.chunks, e.Dest)
		}
	}
}

func (s *Store) remove(e *Entry) {
	s.unindex(e)
	s.slots.DeleteSlot(e.Slot)
}

// Release drops an envelope's bytes and remembers its ID.
func (s *Store) Release(e *Entry) {
	if e.Held() {
		s.unindex(e)
		s.write(e, nil)
		s.index(e)
	}
}

// Mark replaces the marks of an entry, other than Part and Piece.
func (s *Store) Mark(e *Entry, marks Marks) {
	if e.Marks == marks || s.entries[e.ID] != e {
		return
	}
	if !e.Held() {
		s.unindex(e)
		e.Marks = marks
		s.write(e, nil)
		s.index(e)
		return
	}
	s.account(e, -1)
	e.Marks = marks
	s.account(e, 1)
	heap.Fix(&s.victims, e.place)
	s.write(e, s.slots.SlotWire(e.Slot))
}

// Read returns a held envelope. Bytes that no longer match their ID are forgotten altogether, so
// that the mesh can supply them again.
func (s *Store) Read(e *Entry) (envelope.Envelope, bool) {
	if !e.Held() {
		return envelope.Envelope{}, false
	}
	read, err := envelope.Parse(s.slots.SlotWire(e.Slot))
	switch {
	case err == nil && read.ID() == e.ID:
		return read, true
	case e.Is(Delivered):
		s.Release(e)
	default:
		s.remove(e)
	}
	return envelope.Envelope{}, false
}

// Mail runs over the held envelopes other than parts and pieces, newest first.
func (s *Store) Mail() iter.Seq2[envelope.ID, *Entry] { return s.mail.Backward() }

// For lists up to limit of the newest held mail for dest, oldest first.
func (s *Store) For(dest envelope.Address, limit int) []*Entry {
	same := s.byDest[dest]
	if same == nil {
		return nil
	}
	list := make([]*Entry, min(limit, same.Len()))
	i := len(list)
	for _, e := range same.Backward() {
		i--
		if i < 0 {
			break
		}
		list[i] = e
	}
	return list
}

// Sweep releases what has run out and forgets IDs past the horizon. It goes by the steady clock
// alone, so a wrong date cannot empty the store.
func (s *Store) Sweep(now time.Time) {
	s.swept, s.soonest = now.Unix(), math.MaxInt64
	for _, e := range s.Held(func(e *Entry) bool { return e.Until <= now.Unix() }) {
		s.Release(e)
	}
	for _, e := range s.victims {
		s.soonest = min(s.soonest, e.Until)
	}
	for _, seen := range []*index{s.passed, s.shown} {
		for _, e := range seen.All() {
			if e.Arrived <= now.Add(-Horizon).Unix() {
				s.remove(e)
			}
		}
	}
}
