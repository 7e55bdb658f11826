package lxmf

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"roost/proto/reticulum"
)

// State is what is proven of a message of ours.
type State uint8

// The states.
const (
	Queued    State = iota
	Sent            // it has left, and nothing has come back
	AtNode          // a propagation node has taken it, and will never say whether it was collected
	Delivered       // the holder of the recipient's key has decrypted it
	Failed
)

// letter is a message that is stored whole: ours until it is proven, or somebody's until it is verified.
type letter struct {
	Peer       reticulum.Address
	Unverified bool
	Journey    Journey // of an unverified one

	ID        ID
	Size      int       // without a stamp
	Since     time.Time // by the steady clock
	State     State
	Stopped   bool // it is kept only so that trying again sends the same message
	Stamp     []byte
	StampCost int
	Grants    time.Time // when the ticket in it expires

	tag      int64
	stamping bool
	refuser  reticulum.Address      // a node that will not take it
	flying   reticulum.DeliveryID   // the try that is under way
	tries    []reticulum.DeliveryID // the last few, any of which may yet be proven
}

type outbox struct {
	letters map[int64]*letter
	queues  map[reticulum.Address]*queue
	byTry   map[reticulum.DeliveryID]*letter
	byLink  map[reticulum.LinkID]*queue
}

func newOutbox() outbox {
	return outbox{
		letters: map[int64]*letter{},
		queues:  map[reticulum.Address]*queue{},
		byTry:   map[reticulum.DeliveryID]*letter{},
		byLink:  map[reticulum.LinkID]*queue{},
	}
}

// ownTags sets our packets' tags apart from those of the stack's other users.
const ownTags = 0x4c << 48

// PacketTag is the tag that the stack gives the packets of a message.
func PacketTag(tag int64) uint64 { return ownTags | uint64(tag) }

func (r *Router) loadLetters() {
	r.config.Store.Letters(func(tag int64, record []byte) {
		switch l := (&letter{tag: tag}); {
		case !decode(record, l), l.Stopped:
		case l.Unverified:
			r.shown = append(r.shown, l)
		default:
			r.enqueue(l)
		}
	})
}

func (r *Router) saveLetter(l *letter) { r.config.Store.UpdateLetter(l.tag, encode(l)) }

// Compose makes a message that has passed Check.
func (r *Router) Compose(to reticulum.Address, c Content) *Message {
	// The time alone orders messages, and tells equal ones apart.
	written := r.config.Wall().Truncate(time.Millisecond)
	if since := written.Sub(r.self.written); since <= 0 && since > -time.Minute {
		written = r.self.written.Add(time.Millisecond)
	}
	r.self.written = written
	if r.owesTicket(r.lookUp(to)) {
		c.ticket = r.ticketFor(to)
	}
	return Compose(r.config.Identity, to, written, c)
}

// Check says why a message cannot be sent, if so.
func (r *Router) Check(to reticulum.Address, c Content) error {
	path, heard := r.net.Path(to)
	switch {
	case to == r.address:
		return errors.New("that is this node's own address")
	case heard && path.Name != DeliveryName:
		return fmt.Errorf("%s is not a person's LXMF address; `peers` lists those as person", to)
	case packedSize(c)+stampRoom > MaxMessage:
		return fmt.Errorf("an LXMF message holds %d MB at most; split it", MaxMessage/1_000_000)
	case len(r.letters) >= maxLetters:
		return fmt.Errorf("%d LXMF messages are waiting already; cancel some", maxLetters)
	}
	return nil
}

// Post puts a message in the outbox, under its tag in the Mailbox.
func (r *Router) Post(now time.Time, tag int64, m *Message) {
	r.now = now
	packed := m.Bytes()
	l := &letter{Peer: m.To, ID: m.ID, Size: len(packed), Since: now, tag: tag}
	if m.ticket != nil {
		l.Grants = m.ticket.Expires
	}
	r.config.Store.PutLetter(tag, encode(l), packed)
	r.BecomeKnown()
	r.remember(m.To)
	r.hurry(r.enqueue(l))
}

func (r *Router) enqueue(l *letter) *queue {
	q := r.queueFor(l.Peer)
	at, _ := slices.BinarySearchFunc(q.letters, l, func(a, b *letter) int { return cmp.Compare(a.tag, b.tag) })
	q.letters = slices.Insert(q.letters, at, l)
	r.letters[l.tag] = l
	r.soon(q)
	return q
}

// Retry tries a message now, also one that failed or was cancelled. It reports false if there is none to try.
func (r *Router) Retry(now time.Time, tag int64) bool {
	r.now = now
	l := r.letters[tag]
	if l == nil {
		l = &letter{tag: tag}
		if record, _ := r.config.Store.Letter(tag); !decode(record, l) || l.Unverified {
			return false
		}
		l.Stopped, l.Since = false, now
		r.saveLetter(l)
		r.enqueue(l)
		r.config.Mailbox.Mark(tag, l.State, "")
	}
	q := r.queues[l.Peer]
	q.failures, q.notBefore = 0, now
	r.soon(q)
	return true
}

// Cancel stops trying a message. It reports false if that had ended already.
func (r *Router) Cancel(now time.Time, tag int64) bool {
	r.now = now
	l := r.letters[tag]
	if l != nil {
		r.stop(l)
	}
	return l != nil
}

func (r *Router) stop(l *letter) {
	l.Stopped = true
	r.saveLetter(l)
	r.dequeue(l)
}

func (r *Router) fail(l *letter, format string, args ...any) {
	r.stop(l)
	r.config.Mailbox.Mark(l.tag, Failed, fmt.Sprintf(format, args...))
}

func (r *Router) dequeue(l *letter) {
	for _, try := range l.tries {
		r.net.CancelDelivery(try)
		delete(r.byTry, try)
	}
	delete(r.letters, l.tag)
	q := r.queues[l.Peer]
	if at := slices.Index(q.letters, l); at >= 0 {
		q.letters = slices.Delete(q.letters, at, at+1)
	}
	r.abandonUpload(l)
	r.soon(q)
}

// reach notes that a message has come further than was known.
func (r *Router) reach(l *letter, state State) {
	if state > l.State {
		l.State = state
		r.saveLetter(l)
		r.config.Mailbox.Mark(l.tag, state, "")
	}
}

func (r *Router) departed(packetTag uint64) {
	if l := r.letters[int64(packetTag^ownTags)]; l != nil && (l.flying != 0 || r.node.isUploading(l)) {
		r.reach(l, Sent)
	}
}

func (r *Router) proven(try reticulum.DeliveryID) {
	l := r.byTry[try]
	if l == nil {
		return
	}
	q := r.queues[l.Peer]
	q.failures, q.woken, q.notBefore = 0, 0, r.now
	r.dequeue(l)
	r.config.Store.DeleteLetter(l.tag)
	r.config.Mailbox.Mark(l.tag, Delivered, "")

	p := r.remember(l.Peer)
	if p.HasKeyOf != r.address || l.Grants.After(p.TicketGiven) {
		p.HasKeyOf = r.address
		if l.Grants.After(p.TicketGiven) {
			p.TicketGiven = l.Grants
		}
		r.savePeer(l.Peer)
	}
}

// stampRoom is what a stamp adds to a packed message.
const stampRoom = 2 + stampSize

// stampFor returns the stamp that the recipient's last announce asks for, if
// any. If that takes work first, it starts it and reports false.
func (r *Router) stampFor(l *letter) (stamp []byte, ready bool) {
	p := r.remember(l.Peer)
	cost := p.StampCost
	switch ticket := p.validTicket(r.config.Wall()); {
	case cost == 0:
		return nil, true
	case ticket != nil:
		return ticket.stamp(l.ID), true
	case l.StampCost >= cost:
		return l.Stamp, true
	case cost > MaxStampCost:
		r.fail(l, "they ask for a stamp of cost %d, and roost works up to %d; "+
			"ask them to lower it, or to trust you and write first", cost, MaxStampCost)
	case !l.stamping:
		l.stamping = true
		id := l.ID
		var made []byte
		r.offload(&r.making, job{
			work: func() { made = makeStamp(id, messageRounds, cost) },
			done: func() { r.stamped(l, made, cost) },
		})
	}
	return nil, false
}

func (r *Router) stamped(l *letter, stamp []byte, cost int) {
	l.stamping = false
	if r.letters[l.tag] == l {
		l.Stamp, l.StampCost = stamp, cost
		r.saveLetter(l)
		r.soon(r.queues[l.Peer])
	}
	r.wakeNode() // it may have waited for this, whatever has become of the letter
}

// unpack returns a letter's message with a stamp, or nil if the user has deleted it.
func (r *Router) unpack(l *letter, stamp []byte) []byte {
	_, packed := r.config.Store.Letter(l.tag)
	m, err := Parse(packed)
	if err != nil {
		r.dequeue(l)
		return nil
	}
	if m.From != r.address {
		r.fail(l, "it was written under the identity that this node had before; send it anew")
		return nil
	}
	m.stamp = stamp
	return m.Bytes()
}
