package sporechat

import (
	"crypto/sha256"
	"math"
	"slices"
	"time"

	"roost/app/internal/links"
	"roost/proto/airtime"
	"roost/proto/reticulum"
	"roost/proto/spore"
	"roost/radio"
)

const (
	// queueOwner makes all of SPORE one sender among those who share a radio fairly.
	queueOwner = math.MaxUint64
	// ownInQueue is how many of the user's frames a radio's queue gets at a time. With more, a
	// long outbox would crowd out everything else and lose its order.
	ownInQueue = 32
)

// Route takes the node's events to the history, and its frames to the ports and the radios' queues.
func (s *Adapter) Route(now time.Time) (busy bool) {
	s.node.SetName(now, s.Name())
	s.node.SetHidden(now, s.hidden())
	busy = s.takeEvents()
	s.resendToRestored(now)
	s.fetchFree(now)
	for s.takeSends(now) || s.releaseAll(now) {
		busy = true
	}
	return s.takeEvents() || busy
}

func (s *Adapter) takeSends(now time.Time) (some bool) {
	for _, send := range s.node.Sends() {
		some = true
		switch l := s.byName[send.Interface]; {
		case l == nil:
		case send.Withdraw:
			s.withdraw(l, send.Ticket)
		case l.iface.Radio == nil && l.Airtime != nil, l.iface.Radio != nil && send.Tag != 0:
			l.waiting = slices.Insert(l.waiting, l.ahead(send.Class), send)
		default:
			s.release(now, l, send)
		}
	}
	return some
}

// ahead counts the waiting frames that go before a new one of a class.
func (l *link) ahead(class airtime.Class) int {
	n := len(l.waiting)
	for n > 0 && l.waiting[n-1].Class > class {
		n--
	}
	return n
}

// hasPlace reports whether a radio's queue may have another frame. Repeats leave half of it to new messages.
func (l *link) hasPlace(class airtime.Class) bool {
	return len(l.queued) < ownInQueue/2 || class <= airtime.Message && len(l.queued) < ownInQueue
}

func (s *Adapter) withdraw(l *link, ticket uint64) {
	l.waiting = slices.DeleteFunc(l.waiting, func(send spore.Send) bool { return send.Ticket == ticket })
	delete(l.queued, ticket)
	s.Links.Withdraw(s, ticket)
	s.Turn.Changed()
}

// releaseAll lets go of the waiting frames whose turn has come.
func (s *Adapter) releaseAll(now time.Time) (some bool) {
	for _, l := range s.links {
		for len(l.waiting) > 0 && l.hasPlace(l.waiting[0].Class) && !l.freeAt.After(now) {
			send := l.waiting[0]
			some, l.waiting = true, l.waiting[1:]
			if send.Expires.After(now) {
				s.release(now, l, send)
			} else {
				s.node.Dropped(now, send.Ticket)
			}
		}
	}
	return some
}

func (s *Adapter) release(now time.Time, l *link, send spore.Send) {
	id, kind := spore.Describe(send.Frame)
	frame := send.Frame
	if send.Wrapped {
		frame = s.Stack.PlainFrame(l.iface.ID, sporeMesh, frame)
	} else if l.checksum {
		frame = spore.AddChecksum(frame)
	}
	if l.iface.Radio != nil {
		if send.Tag != 0 {
			l.queued[send.Ticket] = send.Tag
		}
		s.Links.Enqueue(now, l.iface, s, radio.Packet{
			Data: frame, Class: send.Class, Cause: send.Cause, Kind: kind,
			Ticket: radio.Ticket{Number: send.Ticket}, Owner: queueOwner, Expires: send.Expires,
		})
		return
	}
	if l.Airtime != nil {
		l.freeAt = now.Add(l.Airtime(len(frame)) + s.backoff(l, len(frame)))
	}
	if l.iface.Traits.Echoes {
		l.echoes.add(now, send.Frame)
	}
	if send.Relayed {
		s.relayed++
	}
	s.Links.Transmit(now, l.iface, frame, links.Packet{
		Network: s.Network(), Kind: kind, Address: reticulum.Address(id), Fate: links.FateOf(send.Relayed),
	})
	s.node.Sent(now, send.Ticket)
}

// Left hears from a radio's queue.
func (s *Adapter) Left(now time.Time, ticket uint64, sent bool) {
	for _, l := range s.links {
		delete(l.queued, ticket)
	}
	if sent {
		s.node.Sent(now, ticket)
	} else {
		s.node.Dropped(now, ticket)
	}
}

// backoff is the one to five airtimes for which a shared bus is left to others after each frame.
func (s *Adapter) backoff(l *link, bytes int) time.Duration {
	if l.Medium != spore.Radio {
		return 0
	}
	return time.Duration((1 + 4*s.dice.Float64()) * float64(l.Airtime(bytes)))
}

// yield backs off after someone else's frame on a shared bus. Only the TNC can hear a frame that is
// still under way, and holds ours back for that itself.
func (s *Adapter) yield(now time.Time, l *link, bytes int) {
	if l.iface.Radio == nil && l.Medium == spore.Radio && !l.freeAt.After(now) {
		l.freeAt = now.Add(s.backoff(l, bytes))
	}
}

// echoes remembers the last frames sent where they can come straight back, as broadcast datagrams do.
// They would pass for a neighbour's word that it has the message.
type echoes map[[sha256.Size]byte]time.Time

const (
	maxEchoes = 4096
	echoTime  = 5 * time.Second
)

func (e *echoes) add(now time.Time, frame []byte) {
	if *e == nil || len(*e) >= maxEchoes {
		*e = echoes{}
	}
	(*e)[sha256.Sum256(frame)] = now
}

func (e *echoes) has(now time.Time, frame []byte) bool {
	return len(*e) > 0 && now.Sub((*e)[sha256.Sum256(frame)]) < echoTime
}
