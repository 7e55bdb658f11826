package spore

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"roost/proto/spore/internal/bound"
	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/timer"
)

// A Class is a Send's priority, highest first.
type Class int

// The classes.
const (
	ClassOwn    Class = iota // the user's message, or a station ID
	ClassAnswer              // receipts, INV and WANT, and relays that bear a stamp or are on sos
	ClassBeacon
	ClassRelay
	ClassBulk // parts of files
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
	Class   Class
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
	class    Class
	relayed  bool
	forms    []bool        // nil for every form that the link needs
	delay    time.Duration // before it is handed over
	cancelAt int           // overheard copies that make it needless; zero for none
	patience time.Duration // zero for relayPatience
	bucket   *bound.Bucket // charged when it is handed over
	mail     *outgoing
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
	timer     timer.Timer
}

func (l *link) waiting() []*job {
	return slices.SortedFunc(maps.Values(l.jobs), func(a, b *job) int { return cmp.Compare(a.ticket, b.ticket) })
}

func (l *link) jobLimit() int {
	if l.shared() {
		return maxSharedJobs
	}
	return maxJobs
}

// hasRoom keeps a quarter of the places from relays and files, so that answers and beacons always
// find one.
func (l *link) hasRoom(o order) bool {
	limit := l.jobLimit()
	if o.class >= ClassRelay {
		limit -= limit / 4
	} else if o.relayed {
		limit -= limit / 8
	}
	return o.mail != nil || l.others < limit && (l.jobBytes < maxJobBytes || !o.relayed && o.class != ClassBulk)
}

// transmit starts a job for each form, unless one is under way. It reports whether there is any.
func (n *Node) transmit(l *link, e envelope.Envelope, id ID, o order) (started bool) {
	if l.Quiet {
		return false
	}
	if o.forms == nil {
		o.forms = n.forms(l)
	}
	for _, wrapped := range o.forms {
		key := jobKey{id, wrapped}
		if old := l.jobs[key]; old != nil {
			if o.mail == nil || old.mail != nil {
				started = true
				continue
			}
			n.withdraw(old)
		}
		if !l.hasRoom(o) {
			n.counters.Shed++
			continue
		}
		j := &job{order: o, jobKey: key, link: l, frames: n.frames(l, e, wrapped)}
		if len(j.frames) == 0 {
			n.counters.Shed++
			continue
		}
		n.enlist(j)
		if o.delay > 0 {
			n.after(&j.timer, o.delay, func() { n.handOver(j) })
		} else {
			n.handOver(j)
		}
		started = started || l.jobs[key] != nil
	}
	return started
}

func (n *Node) enlist(j *job) {
	n.lastTicket++
	j.ticket, j.bytes = n.lastTicket, len(j.frames)*len(j.frames[0])
	n.jobs[j.ticket], j.link.jobs[j.jobKey] = j, j
	if j.mail != nil {
		j.mail.jobs = append(j.mail.jobs, j)
	} else {
		j.link.others++
		j.link.jobBytes += j.bytes
	}
}

func (n *Node) retire(j *job) {
	n.timers.Stop(&j.timer)
	delete(n.jobs, j.ticket)
	delete(j.link.jobs, j.jobKey)
	if j.mail != nil {
		j.mail.jobs = slices.DeleteFunc(j.mail.jobs, func(other *job) bool { return other == j })
	} else {
		j.link.others--
		j.link.jobBytes -= j.bytes
	}
}

func (n *Node) handOver(j *job) {
	l, frame := j.link, j.frames[0]
	if j.relayed && !l.Metered && l.Medium != Folder {
		j.bucket = &l.relays
	}
	if j.bucket != nil && !j.bucket.Take(n.now, l.cost(len(frame))) {
		n.counters.Shed++
		n.retire(j)
		n.offer(l, j.id)
		return
	}
	j.handed = true
	send := Send{
		Interface: l.Name, Ticket: j.ticket, Frame: frame, Wrapped: j.wrapped,
		Class: j.class, Relayed: j.relayed, Expires: n.now.Add(cmp.Or(j.patience, relayPatience)),
	}
	if j.mail != nil {
		send.Tag = j.mail.Tag
	}
	n.sends = append(n.sends, send)
}

func (n *Node) withdraw(j *job) {
	n.retire(j)
	if j.handed {
		n.sends = append(n.sends, Send{Interface: j.link.Name, Ticket: j.ticket, Withdraw: true})
	}
}

// withdrawEverywhere stops all transmissions of an envelope, other than the user's own.
func (n *Node) withdrawEverywhere(id ID) {
	for _, l := range n.links {
		for _, wrapped := range []bool{false, true} {
			if j := l.jobs[jobKey{id, wrapped}]; j != nil && j.mail == nil {
				n.withdraw(j)
			}
		}
	}
}

// Sent says that the frame with this ticket has left.
func (n *Node) Sent(now time.Time, ticket uint64) {
	n.at(now)
	j := n.jobs[ticket]
	if j == nil {
		return
	}
	n.identifySoon(j)
	if j.frames = j.frames[1:]; len(j.frames) > 0 {
		n.handOver(j)
		return
	}
	n.retire(j)
	if j.mail != nil {
		n.left(j.mail, j.link, j.id)
	}
}

// Dropped says that the frame with this ticket was refused, expired or lost before it left. The
// user's own message will be tried again.
func (n *Node) Dropped(now time.Time, ticket uint64) {
	n.at(now)
	j := n.jobs[ticket]
	switch {
	case j == nil:
	case j.mail != nil:
		j.handed = false
		n.after(&j.timer, time.Minute, func() { n.handOver(j) })
	default:
		n.counters.Shed++
		n.retire(j)
	}
}

// damp counts an overheard copy against the job that would repeat it in the same form (§5.5).
func (n *Node) damp(l *link, key jobKey) {
	j := l.jobs[key]
	if j == nil || j.cancelAt == 0 {
		return
	}
	if j.overheard++; j.overheard >= j.cancelAt {
		n.counters.Damped++
		n.withdraw(j)
	}
}

// backoff is the wait before repeating or answering on a shared medium. The specification's one
// to five airtimes are widened by the number of neighbours: a radio cannot take a packet back, so
// in a crowd most would have committed theirs before the second copy had ended.
func (n *Node) backoff(l *link, bytes int) time.Duration {
	if !l.shared() {
		return 0
	}
	airtime := l.Airtime(min(bytes, radioRawMTU))
	return n.between(airtime, airtime*time.Duration(5+2*min(n.crowd(l).count, 30)))
}
