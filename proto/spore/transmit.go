package spore

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"roost/internal/pace"
	"roost/proto/airtime"
	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/fountain"
)

// A Send is one frame for an interface. The caller answers each with [Node.Sent] or
// [Node.Dropped], unless it is withdrawn first. The fragments of a large envelope come one at a
// time, under one ticket.
type Send struct {
	Interface string
	Ticket    uint64
	// Withdraw takes back the waiting frame with this ticket. No other field is set.
	Withdraw bool

	Frame   []byte
	Wrapped bool // to go inside a Reticulum packet to spore.mesh
	Class   airtime.Class
	Cause   airtime.Cause
	Relayed bool // other people's traffic
	Expires time.Time
	Tag     int64 // of the user's message, or zero
}

type jobKey struct {
	id      ID
	wrapped bool
}

// An order is why and how an envelope is to be sent.
type order struct {
	class    airtime.Class
	relayed  bool
	forms    []bool        // nil for every form that the link needs
	delay    time.Duration // before it is handed over
	cancelAt int           // overheard copies that make it needless; zero for none
	patience time.Duration // zero for relayPatience
	bucket   *pace.Quota   // charged when it is handed over
	mail     *outgoing
	passOn   bool // a WANT that a relay may ask further
}

// A job is an envelope on its way out of one link, in one form.
type job struct {
	order
	jobKey
	link      *link
	ticket    uint64
	frames    [][]byte
	bytes     int
	overheard int
	handed    bool
	timer     pace.Timer
}

func (o order) cause() airtime.Cause {
	switch {
	case o.relayed:
		return airtime.ForRelaying
	case o.mail != nil:
		return airtime.ForMessages
	case o.class == airtime.Answer: // receipts, INV and WANT
		return airtime.ForUpkeep
	}
	return o.class.Cause()
}

// transmitter turns envelopes into Sends, and follows each until it has left.
type transmitter struct {
	*host
	archive *archive
	links   *linkSet

	jobs       map[uint64]*job
	lastTicket uint64
	sends      []Send

	onShed func(*link, ID)            // there was no budget for an envelope
	onSent func(*job)                 // a frame has left
	onLeft func(*outgoing, *link, ID) // the whole of the user's message has
}

func (l *link) waiting() []*job {
	return slices.SortedFunc(maps.Values(l.jobs), func(a, b *job) int { return cmp.Compare(a.ticket, b.ticket) })
}

// hasRoom keeps a quarter of the places from relays and files, so that answers and beacons always
// find one.
func (l *link) hasRoom(o order) bool {
	limit := l.maxJobs
	if o.class >= airtime.Relay {
		limit -= limit / 4
	} else if o.relayed {
		limit -= limit / 8
	}
	return o.mail != nil || l.others < limit && (l.jobBytes < maxJobBytes || !o.relayed && o.class != airtime.Bulk)
}

// transmit starts a job for each form, unless one is under way. It reports whether there is any.
func (tx *transmitter) transmit(l *link, e envelope.Envelope, id ID, o order) (started bool) {
	if l.Quiet {
		return false
	}
	if o.forms == nil {
		o.forms = l.forms()
	}
	for _, wrapped := range o.forms {
		key := jobKey{id, wrapped}
		if old := l.jobs[key]; old != nil {
			if o.mail == nil || old.mail != nil {
				started = true
				continue
			}
			tx.withdraw(old)
		}
		if !l.hasRoom(o) {
			tx.counters.Shed++
			continue
		}
		j := &job{order: o, jobKey: key, link: l, frames: tx.frames(l, e, wrapped)}
		if len(j.frames) == 0 {
			tx.counters.Shed++
			continue
		}
		tx.enlist(j)
		if o.delay > 0 {
			tx.after(&j.timer, o.delay, func() { tx.handOver(j) })
		} else {
			tx.handOver(j)
		}
		started = started || l.jobs[key] != nil
	}
	return started
}

func (tx *transmitter) enlist(j *job) {
	tx.lastTicket++
	j.ticket, j.bytes = tx.lastTicket, len(j.frames)*len(j.frames[0])
	tx.jobs[j.ticket], j.link.jobs[j.jobKey] = j, j
	if j.mail != nil {
		j.mail.jobs = append(j.mail.jobs, j)
	} else {
		j.link.others++
		j.link.jobBytes += j.bytes
	}
}

func (tx *transmitter) retire(j *job) {
	tx.timers.Stop(&j.timer)
	delete(tx.jobs, j.ticket)
	delete(j.link.jobs, j.jobKey)
	if j.mail != nil {
		j.mail.jobs = slices.DeleteFunc(j.mail.jobs, func(other *job) bool { return other == j })
	} else {
		j.link.others--
		j.link.jobBytes -= j.bytes
	}
}

func (tx *transmitter) handOver(j *job) {
	l, frame := j.link, j.frames[0]
	if j.relayed && !l.Metered && !l.passive {
		j.bucket = &l.relays
	}
	if j.bucket != nil && !j.bucket.Take(tx.now, l.cost(len(frame))) {
		tx.counters.Shed++
		tx.retire(j)
		tx.onShed(l, j.id)
		return
	}
	j.handed = true
	send := Send{
		Interface: l.Name, Ticket: j.ticket, Frame: frame, Wrapped: j.wrapped,
		Class: j.class, Cause: j.cause(), Relayed: j.relayed, Expires: tx.now.Add(cmp.Or(j.patience, relayPatience)),
	}
	if j.mail != nil {
		send.Tag = j.mail.Tag
	}
	tx.sends = append(tx.sends, send)
}

func (tx *transmitter) withdraw(j *job) {
	tx.retire(j)
	if j.handed {
		tx.sends = append(tx.sends, Send{Interface: j.link.Name, Ticket: j.ticket, Withdraw: true})
	}
}

// withdrawEverywhere stops all transmissions of an envelope, other than the user's own.
func (tx *transmitter) withdrawEverywhere(id ID) {
	for _, l := range tx.links.all {
		for _, wrapped := range []bool{false, true} {
			if j := l.jobs[jobKey{id, wrapped}]; j != nil && j.mail == nil {
				tx.withdraw(j)
			}
		}
	}
}

// Sent says that the frame with this ticket has left.
func (tx *transmitter) Sent(now time.Time, ticket uint64) {
	tx.setTime(now)
	j := tx.jobs[ticket]
	if j == nil {
		return
	}
	tx.onSent(j)
	j.frames = j.frames[1:]
	if len(j.frames) > 0 {
		tx.handOver(j)
		return
	}
	tx.retire(j)
	if j.mail != nil {
		tx.onLeft(j.mail, j.link, j.id)
	}
}

// Dropped says that the frame with this ticket was refused, expired or lost before it left. The
// user's own message will be tried again.
func (tx *transmitter) Dropped(now time.Time, ticket uint64) {
	tx.setTime(now)
	j := tx.jobs[ticket]
	switch {
	case j == nil:
	case j.mail != nil:
		j.handed = false
		tx.after(&j.timer, time.Minute, func() { tx.handOver(j) })
	default:
		tx.counters.Shed++
		tx.retire(j)
	}
}

// damp counts an overheard copy against the job that would repeat it in the same form (§5.5).
func (tx *transmitter) damp(l *link, key jobKey) {
	j := l.jobs[key]
	if j == nil || j.cancelAt == 0 {
		return
	}
	j.overheard++
	if j.overheard >= j.cancelAt {
		tx.counters.Damped++
		tx.withdraw(j)
	}
}

// backoff is the wait before repeating or answering on a shared medium. The specification's one
// to five airtimes are widened by the number of neighbours: a radio cannot take a packet back, so
// in a crowd most would have committed theirs before the second copy had ended.
func (l *link) backoff(bytes int) time.Duration {
	if !l.broadcast {
		return 0
	}
	frame := l.Airtime(min(bytes, radioRawMTU))
	return l.between(frame, frame*time.Duration(5+2*min(l.crowd().count, 30)))
}

// frames is what carries e on l: itself, its fragments, or nothing if it is too large.
func (tx *transmitter) frames(l *link, e envelope.Envelope, wrapped bool) (frames [][]byte) {
	if e.Size() <= l.mtu(wrapped) {
		return [][]byte{e.Wire()}
	}
	chunk, repairs := l.cut(e.Size(), wrapped)
	// Every holder must cut the same bytes. Repairs mix the chunks, so one different hop count
	// would spoil a set that came from two of them.
	hops := e.Hops
	e.Hops = envelope.MaxHops
	for _, fragment := range fountain.Split(e, chunk, repairs) {
		fragment.Hops = hops
		tx.archive.remember(fragment.ID(), e.Expiry)
		frames = append(frames, fragment.Wire())
	}
	return frames
}

// Sends drains what is to be transmitted or withdrawn, in order.
func (tx *transmitter) Sends() []Send {
	sends := tx.sends
	tx.sends = nil
	return sends
}
